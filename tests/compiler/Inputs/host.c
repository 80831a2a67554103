// host FOLDER: uses each function of libcotan there. It prints only when a check fails.
#include <cotan/compiler.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
  int errors, warnings;
  cotan_diagnostic first;
  char file[256], message[512], text[2048];
} record;

static _Thread_local record heard;

_Noreturn static void fail(int line, const char *condition) {
  (void)fprintf(stderr, "line %d: %s\nafter: %s\n", line, condition, heard.text);
  abort();
}

static void receive(void *context, const cotan_diagnostic *d) {
  CHECK(context == &heard);
  if (!*heard.text) {
    heard.first = *d;
    (void)snprintf(heard.file, sizeof heard.file, "%s", d->file ? d->file : "");
    (void)snprintf(heard.message, sizeof heard.message, "%s", d->message);
    (void)snprintf(heard.text, sizeof heard.text, "%s", d->text);
  }
  heard.errors += d->severity == COTAN_ERROR;
  heard.warnings += d->severity == COTAN_WARNING;
}

// Forgets what was heard.
#define LISTENER (heard = (record){0}, &(cotan_listener){receive, &heard})

static cotan_source text(const char *name, const char *code) {
  return (cotan_source){name, code, strlen(code)};
}

static cotan_status compile(cotan_source source, const char *const *options, cotan_program **out) {
  return cotan_compile(&source, 1, options, LISTENER, out);
}

static double slope_at(cotan_program *f, double x) {
  DLTensor point = {.data = &x, .device = {kDLCPU, 0}, .dtype = {kDLFloat, 64, 1}};
  CHECK(cotan_program_run(f, "grad", (const DLTensor *[]){&point, NULL}, 2, NULL, 0) == COTAN_OK);
  return *(double *)cotan_program_output(f, "grad.x")->data;
}

static cotan_source scaled(char code[static 256], int factor) {
  (void)snprintf(code, 256,
                 "func.func @f(%%x: f64) -> f64 {\n  %%k = arith.constant %d.0 : f64\n"
                 "  %%y = arith.mulf %%k, %%x : f64\n  return %%y : f64\n}\n",
                 factor);
  return text("f.mlir", code);
}

static pthread_barrier_t together;

// All threads use the same names, and each hears only of its own fault.
static void *compile_beside_others(void *argument) {
  int number = *(int *)argument;
  char code[256];
  cotan_program *f = NULL, *none = NULL;
  pthread_barrier_wait(&together);
  CHECK(compile(scaled(code, number), OPTIONS("--grad", "x"), &f) == COTAN_OK && !*heard.text);
  (void)snprintf(code, sizeof code, "%.*snonsense", number, "\n\n\n\n");
  CHECK(compile(text("f.mlir", code), NULL, &none) == COTAN_FAILED && !none);
  CHECK(heard.errors == 1 && heard.first.line == (unsigned)number + 1);
  pthread_barrier_wait(&together);
  for (int i = 0; i < 1000; i++) CHECK(slope_at(f, i) == number);
  cotan_program_destroy(f);
  return NULL;
}

static void compiles_on_threads(void) {
  pthread_t threads[2];
  int numbers[] = {2, 3};
  pthread_barrier_init(&together, NULL, 2);
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, compile_beside_others, &numbers[i]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static void reports_on_source_code(void) {
  cotan_program *f = NULL;
  CHECK(compile(text("a b.c", "double f(double x) {\n  return x * y; // a: error: b\n}"), NULL,
                &f) == COTAN_FAILED);
  CHECK(!strcmp(heard.file, "a b.c") && heard.first.line == 2 && heard.first.column == 14);
  CHECK(!strcmp(heard.message, "use of undeclared identifier 'y'") && strstr(heard.text, "^"));
  CHECK(heard.errors == 2);  // clang's, and cotan's own

  const char *opaque = "double g(double);\ndouble f(double x) { return g(x); }";
  CHECK(compile(text("f.c", opaque), OPTIONS("--grad", "x"), &f) == COTAN_FAILED);
  CHECK(!strcmp(heard.file, "f.c") && heard.first.line == 2 && strstr(heard.message, "'g'"));

  cotan_source both[] = {text("f.c", opaque),
                         text("g.c", "#warning look\ndouble g(double x) { return x * x; }")};
  CHECK(cotan_compile(both, 2, OPTIONS("--entry", "f", "--grad=x"), LISTENER, &f) == COTAN_OK);
  CHECK(heard.warnings == 1 && !heard.errors && slope_at(f, 4) == 8);
  cotan_program_destroy(f);
}

static void refuses_wrong_calls(void) {
  char code[256];
  cotan_source good = scaled(code, 1), twice[] = {good, good};
  cotan_program *f = NULL;
  CHECK(compile(good, OPTIONS("--gard", "x"), &f) == COTAN_BAD_ARGUMENT);
  CHECK(!heard.first.file && strstr(heard.message, "did you mean '--grad'?"));
  CHECK(compile(good, OPTIONS("--grad"), &f) == COTAN_BAD_ARGUMENT && heard.errors == 1);
  CHECK(compile(good, OPTIONS("--help"), &f) == COTAN_BAD_ARGUMENT && heard.errors == 1);
  CHECK(compile(good, OPTIONS("-o", "out"), &f) == COTAN_BAD_ARGUMENT && heard.errors == 1);
  CHECK(compile(text("a/f.c", ""), NULL, &f) == COTAN_BAD_ARGUMENT && heard.errors == 1);
  CHECK(compile(text("f.pt2", "no archive"), NULL, &f) == COTAN_FAILED && heard.errors == 1);
  CHECK(compile((cotan_source){.name = "-absent.mlir"}, NULL, &f) == COTAN_FAILED);
  CHECK(strstr(heard.message, "cannot read"));
  CHECK(cotan_compile(twice, 2, NULL, LISTENER, &f) == COTAN_BAD_ARGUMENT && heard.errors == 1);
  CHECK(cotan_compile(NULL, 0, NULL, NULL, &f) == COTAN_BAD_ARGUMENT);
  CHECK(cotan_build(&good, 1, NULL, NULL, NULL) == COTAN_BAD_ARGUMENT);
  CHECK(cotan_load("absent.so", LISTENER, &f) == COTAN_BAD_FILE && heard.errors == 1);
  CHECK(cotan_load("models/tied.pt2", LISTENER, &f) == COTAN_BAD_FILE && heard.errors == 1);
  CHECK(cotan_load("lib/libcotan.so", LISTENER, &f) == COTAN_BAD_FILE && !f);
  CHECK(cotan_program_run(NULL, "value", NULL, 0, NULL, 0) == COTAN_BAD_ARGUMENT);
  cotan_program_destroy(NULL);
}

static void runs_a_model(void) {
  cotan_source file = {.name = "models/tied.pt2"};
  cotan_program *m = NULL;
  CHECK(cotan_build(&file, 1, OPTIONS("--grad", "x,parameters"), LISTENER, "built") == COTAN_OK);
  CHECK(cotan_load("built/libtied.so", LISTENER, &m) == COTAN_OK);
  CHECK(!strcmp(cotan_program_describe(m)->functions[1].inputs[0].name, "x"));
  float x[] = {1, 2}, y = 0;
  DLTensor in = {x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, (int64_t[]){2}, NULL, 0};
  DLTensor out = {&y, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, NULL, NULL, 0};
  const DLTensor *inputs[] = {&in}, *outputs[] = {&out};
  CHECK(cotan_program_run(m, "value", inputs, 1, outputs, 1) == COTAN_OK && y == -10);
  for (int i = 0; i < 4; i++) ((float *)cotan_program_weight(m, "a.weight")->data)[i] *= 2;
  CHECK(cotan_program_run(m, "value", inputs, 1, outputs, 1) == COTAN_OK && y == -40);

  in.shape[0] = 1;
  CHECK(cotan_program_run(m, "value", inputs, 1, NULL, 0) == COTAN_BAD_ARGUMENT);
  CHECK(strstr(heard.message, "expected size 2"));
  CHECK(!cotan_program_weight(m, "c") && !cotan_program_output(m, "d") && heard.errors == 3);
  cotan_program_destroy(m);
}

// The host reaps no children here, so the compiler's exit status is lost.
static void loads_what_was_built_again(void) {
  cotan_program *versions[2];
  char code[256];
  (void)signal(SIGCHLD, SIG_IGN);
  for (int i = 0; i < 2; i++) {
    cotan_source source = scaled(code, 5 + i);
    CHECK(cotan_build(&source, 1, OPTIONS("--grad", "x"), LISTENER, "again") == COTAN_OK);
    CHECK(cotan_load("again/libf.so", LISTENER, &versions[i]) == COTAN_OK);
  }
  cotan_source broken = text("f.mlir", "nonsense");
  CHECK(cotan_build(&broken, 1, NULL, LISTENER, "again") == COTAN_FAILED);
  (void)signal(SIGCHLD, SIG_DFL);
  for (int i = 0; i < 2; i++) {
    CHECK(slope_at(versions[i], 1) == 5 + i);
    cotan_program_destroy(versions[i]);
  }
}

static void outlives_its_compiler(void) {
  cotan_program *f = NULL;
  CHECK(!rename("lib/cotan", "lib/moved"));
  CHECK(compile(text("f.c", ""), NULL, &f) == COTAN_BAD_FILE &&
        strstr(heard.message, "cannot run"));
  CHECK(!rename("dying", "lib/cotan"));
  CHECK(compile(text("f.c", ""), NULL, &f) == COTAN_FAILED && heard.errors == 1);
}

// The loader found the library by a relative path, and the host then moves on.
int main(int argc, char **argv) {
  CHECK(argc == 2 && !strcmp(cotan_version(), "1.2.3") && !chdir("tmp"));
  compiles_on_threads();
  CHECK(!chdir(argv[1]));
  reports_on_source_code();
  refuses_wrong_calls();
  runs_a_model();
  loads_what_was_built_again();
  outlives_its_compiler();
}
