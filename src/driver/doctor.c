// doctor.c: `cotan doctor` tries each tool and target in a scratch folder, by the commands that a
// user would give. What fails is shown with its own message, and with the way to get it.
#include <string.h>

#include "driver/build.h"
#include "driver/commands.h"
#include "gpu/binary.h"

static const char gradient[] =
    "#include <cotan/cotan.h>\n"
    "static double square(double x) { return x * x; }\n"
    "int main(void) {\n"
    "  double dx = 0;\n"
    "  return cotan_grad(square, cotan_wrt(3.0, &dx)) != 9 || dx != 6;\n"
    "}\n";

static const char kernel[] =
    "func.func @square(%x: tensor<2xf32>) -> tensor<2xf32> {\n"
    "  %y = arith.mulf %x, %x : tensor<2xf32>\n"
    "  return %y : tensor<2xf32>\n"
    "}\n";

typedef struct {
  ct_job *job;
  ct_arena *arena;
  const char *cotan, *program, *kernel;
  const char *said;  // by the last command
} doctor;

static bool works(doctor *d, const char *const *words) {
  ct_words command = {0};
  for (; *words; words++) CT_PUSH(d->arena, &command, *words);
  return ct_succeeds(d->arena, command, &d->said);
}
#define WORKS(d, ...) works(d, (const char *const[]){__VA_ARGS__, NULL})

static const char *first_line(const doctor *d, const char *text) {
  return ct_copy_text(d->arena, text, strcspn(text, "\n"));
}

static const char *complaint(const doctor *d) {
  const char *error = strstr(d->said, "error: ");
  const char *line = first_line(d, error ? error + strlen("error: ") : d->said);
  const char *advice = strstr(line, "; `cotan doctor`");
  return advice ? ct_copy_text(d->arena, line, (size_t)(advice - line)) : line;
}

static void show(const char *state, const char *name, const char *fact) {
  printf("  %-8s %-15s %s\n", state, name, fact);
  (void)fflush(stdout);
}

static bool judge(const doctor *d, bool is_usable, const char *name, const char *fact,
                  const char *remedy) {
  show(is_usable ? "ok" : "missing", name, is_usable ? fact : complaint(d));
  if (!is_usable) show("", "", ct_format(d->arena, "fix: %s", remedy));
  return is_usable;
}

static bool has_header(doctor *d, const char *language, const char *header) {
  return WORKS(d, d->cotan, "cc", "-E", "-x", language, "-include", header, "/dev/null", "-o",
               "/dev/null");
}

static bool gives_gradient(doctor *d, const char *input, const char *target) {
  if (!WORKS(d, d->cotan, "run", input, "--target", target, "--grad", "x", "--input", "3,4"))
    return false;
  return strstr(d->said, "grad.x: f32[2] 6 8\n");
}

static bool examine_core(doctor *d) {
  const char *source = ct_scratch_path(d->job, "gradient.c");
  const char *folder = ct_scratch_path(d->job, "library");
  bool has_clang = WORKS(d, d->cotan, "cc", "--version");
  const char *clang = first_line(d, d->said);
  bool has_c = judge(
      d, has_clang && WORKS(d, d->cotan, "cc", source, "-o", d->program) && WORKS(d, d->program),
      "C", clang, CT_GET_LLVM);
  bool has_libraries = WORKS(d, d->cotan, "build", d->kernel, "--grad", "x", "-o", folder) &&
                       gives_gradient(d, folder, "cpu");
  return judge(d, has_libraries, "Libraries", "from source code, MLIR and PyTorch exports",
               CT_GET_LLVM) &&
         has_c;
}

static void examine_onnx(doctor *d) {
  d->said = "this cotan was built without it";
#ifdef CT_HAS_ONNX
  d->said = "";
#endif
  judge(d, !*d->said, "ONNX", "built in",
        "apt install libonnx-dev libprotobuf-c-dev protobuf-c-compiler, and build cotan again");
}

static void examine_languages(doctor *d) {
  judge(d, has_header(d, "c++", "cstddef"), "C++", "with the standard library", "apt install g++");
  bool has_flang = WORKS(d, d->cotan, "fortran", "--version");
  bool has_module = ct_is_file(ct_installed(d->arena, "lib/cotan/fortran/cotan.mod"));
  if (has_flang && !has_module) d->said = "this cotan was built without flang";
  bool is_debians = ct_has_prefix(ct_llvm_tool(d->arena, "clang"), "/usr/lib/llvm-");
  judge(d, has_flang && has_module, "Fortran", first_line(d, d->said),
        ct_format(d->arena, "%s%s", is_debians ? "apt install flang-22" : "add flang to that LLVM",
                  has_module ? "" : ", and build cotan again"));
  bool has_rust = WORKS(d, "cargo", "--version") &&
                  WORKS(d, ct_installed(d->arena, "lib/cotan/rustc-wrapper"), "rustc", "-vV");
  judge(d, has_rust, "Rust", first_line(d, d->said), "install a stable Rust with rustup");
  judge(d, has_header(d, "c", "omp.h"), "OpenMP", "with -fopenmp", "apt install libomp-22-dev");
  bool has_mpi = WORKS(d, "mpicc", "--showme:version");
  judge(d, has_mpi, "Open MPI", first_line(d, d->said), "apt install libopenmpi-dev openmpi-bin");
}

static void examine_ptxas(doctor *d) {
  const char *ptxas = ct_find_ptxas(d->arena);
  d->said = "NVIDIA's kernels ship as PTX, and their registers are not measured";
  judge(d, ptxas && WORKS(d, ptxas, "--version"), "ptxas", ptxas,
        "install the CUDA toolkit, or pip install nvidia-cuda-nvcc and set COTAN_PTXAS");
}

// What the wrapper says stands between these words, in a message about a library that nobody made.
static const char *obstacle(const doctor *d) {
  const char *text = complaint(d), *start = strstr(text, "this ");
  if (!start) start = strstr(text, "the device ");
  if (!start) return text;
  size_t length = strcspn(start, "(;");
  return ct_copy_text(d->arena, start, length - (start[length] == '('));
}

static void examine_cpu(doctor *d, const char *name) {
  const ct_machine_choice *m = &d->job->machine;
  if (m->is_foreign) {
    bool links = WORKS(d, ct_llvm_tool(d->arena, "clang"), "-target", m->triple, "-fuse-ld=lld",
                       "-shared", "-include", "stdio.h", "-x", "c", "/dev/null", "-o", d->program);
    if (links) show("builds", name, "this machine has another architecture");
    else judge(d, false, name, "", ct_advice_on_target(d->job) + strlen("; "));
    return;
  }
  cotan_tables tables = {.library = {.name = "", .target = name}, .features = m->features};
  bool runs = cotan_check_processor(&tables) == COTAN_OK;
  d->said = cotan_error();
  show(runs ? "runs" : "builds", name, runs ? "on this processor" : obstacle(d));
}

// `*absent` remembers that a vendor has no driver or no device here.
static void examine_gpu(doctor *d, const char *name, const char **absent) {
  if (*absent) show("builds", name, *absent);
  else if (gives_gradient(d, d->kernel, name)) show("runs", name, "on this machine's GPU");
  else if (strstr(d->said, " was built for ")) show("builds", name, obstacle(d));
  else judge(d, false, name, "", CT_GET_LLVM);
  if (!*absent && strstr(d->said, "this machine has no ")) *absent = obstacle(d);
}

static void examine_targets(doctor *d) {
  const char *absent[] = {[CT_NVIDIA] = NULL, [CT_AMD] = NULL}, *name = NULL;
  for (size_t i = 0; (name = ct_target_name(i)); i++) {
    if (ct_choose_machine(d->job->diag, name, &d->job->machine) != CT_OK) continue;
    const ct_gpu *gpu = d->job->machine.gpu;
    d->said = "";
    if (gpu) examine_gpu(d, name, &absent[gpu->vendor]);
    else examine_cpu(d, name);
  }
  if (absent[CT_NVIDIA] || absent[CT_AMD])
    puts("\nTo run on a GPU, cuda: needs NVIDIA's driver, and hip: needs ROCm's libamdhip64.");
}

static ct_status write_probe(const ct_job *job, const char *name, const char *text) {
  FILE *out = ct_create_file(job, name);
  if (!out) return CT_FAILED;
  (void)fputs(text, out);
  return ct_close_file(job, out, name);
}

static int examine(ct_job *job) {
  doctor d = {job,
              job->arena,
              ct_installed(job->arena, "bin/cotan"),
              ct_scratch_path(job, "program"),
              ct_scratch_path(job, "square.mlir"),
              ""};
  if (write_probe(job, "gradient.c", gradient) != CT_OK ||
      write_probe(job, "square.mlir", kernel) != CT_OK)
    return CT_BAD_INPUT;
  printf("cotan " CT_VERSION ", in %s\n\nTools\n", ct_prefix(job->arena));
  bool is_sound = examine_core(&d);
  examine_onnx(&d);
  examine_languages(&d);
  examine_ptxas(&d);
  if (!is_sound) return CT_BAD_INPUT;
  puts("\nTargets");
  examine_targets(&d);
  return CT_DONE;
}

int ct_doctor_command(int argc, char **argv) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_job job = {.diag = &diag, .arena = diag.arena, .options.verb = CT_DOCTOR};
  ct_usage usage = {diag.arena, ct_find_command(argv[0]), NULL};
  ct_words operands = {0};
  int status = ct_read_words(&usage, argc, argv, NULL, &operands);
  if (status == CT_GO_ON)
    status = operands.len ? ct_misused(&usage, "it takes no '%s'", operands.items[0])
                          : ct_supervise(&job, examine, NULL);
  ct_print_messages(&diag);
  ct_arena_destroy(diag.arena);
  return status;
}
