// wrapper.c: the source of a library's wrapper. All logic is in runtime/library, so what is written
// here is tables, and functions that only pass their arguments on.
#include <inttypes.h>
#include <string.h>

#include "package/files.h"

enum { WEIGHT_ALIGNMENT = 64, MOST_OPTIMIZED_PARAMETERS = 200 };

static const char opening[] =
    "#define _GNU_SOURCE\n"
    "#pragma GCC visibility push(default)\n"
    "#include \"public.h\"\n"
    "#pragma GCC visibility pop\n"
    "#ifdef COTAN_LINKS_COMMON\n"
    "#include \"wrapper.h\"\n"
    "#else\n"
    "#define COTAN_ONE_UNIT\n"
    "#define COTAN_PRIVATE static __attribute__((unused))\n"
    "#include \"common.h\"\n"
    "#endif\n\n"
    "extern const cotan_code @_code_ __attribute__((visibility(\"hidden\")));\n"
    "static const char *const no_names[] = {0};\n"
    "static bool is_set_up;\n";

static const char gpu_files[] =
    "#include \"gpu_blocks.c\"\n#include \"gpu_call.c\"\n#include \"gpu_driver.c\"\n"
    "#include \"gpu_launch.c\"\n#include \"gpu_mirrors.c\"\n";

static const char functions[] =
    "\n#define OWN ((cotan_instance *)m)\n"
    "cotan_status @_create(@_instance **m, const char *weights) {\n"
    "  cotan_instance *made = 0;\n"
    "  cotan_status status = cotan_create(&tables, m ? &made : 0, weights);\n"
    "  if (m) *m = (@_instance *)made;\n"
    "  return status;\n}\n"
    "void @_destroy(@_instance *m) { cotan_destroy(OWN); }\n"
    "cotan_status @_set_threads(@_instance *m, int n) { return cotan_set_threads(OWN, n); }\n"
    "cotan_status @_set_stream(@_instance *m, void *s) { return cotan_set_stream(OWN, s); }\n"
    "const char *@_error(void) { return cotan_error(); }\n"
    "const cotan_library *@_describe(void) { return &tables.library; }\n"
    "cotan_status @_call(@_instance *m, const char *function, const DLTensor *const *inputs,\n"
    "    size_t input_count, const DLTensor *const *outputs, size_t output_count) {\n"
    "  return cotan_call(OWN, function, inputs, input_count, outputs, output_count);\n}\n"
    "const DLTensor *@_output(@_instance *m, const char *name) { return cotan_output(OWN, name); "
    "}\n"
    "const DLTensor *@_weight(@_instance *m, const char *name) { return cotan_weight(OWN, name); "
    "}\n"
    "cotan_status @_set_weight(@_instance *m, const char *name, const DLTensor *value) {\n"
    "  return cotan_set_weight(OWN, name, value);\n}\n"
    "cotan_status @_save_weights(@_instance *m, const char *path) {\n"
    "  return cotan_save_weights(OWN, path);\n}\n"
    "cotan_status @_load_weights(@_instance *m, const char *path) {\n"
    "  return cotan_load_weights(OWN, path);\n}\n";

static void write_number(FILE *out, int64_t number) {
  if (number == INT64_MIN) (void)fputs("INT64_MIN, ", out);
  else (void)fprintf(out, "%" PRId64 ", ", number);
}

static void write_size(FILE *out, cotan_size size) {
  (void)fprintf(out, "{%" PRId64 ", ", size.symbol);
  write_number(out, size.scale);
  write_number(out, size.offset);
  (void)fputs("}, ", out);
}

static void write_port(FILE *out, ct_arena *arena, const cotan_port *port) {
  (void)fprintf(out, "  {%s, %s", ct_c_string(arena, port->name),
                *port->aliases ? "(const char *const[]){" : "no_names");
  for (const char *const *alias = port->aliases; *alias; alias++)
    (void)fprintf(out, "%s, ", ct_c_string(arena, *alias));
  (void)fprintf(out, "%s, %d, {%d, %d, 1}, %d, %s", *port->aliases ? "0}" : "", port->role,
                port->dtype.code, port->dtype.bits, port->rank,
                port->rank ? "(const cotan_size[]){" : "0");
  for (int i = 0; i < port->rank; i++) write_size(out, port->shape[i]);
  (void)fprintf(out, "%s, %" PRId64 "},\n", port->rank ? "}" : "", port->symbol);
}

static void write_ports(FILE *out, ct_arena *arena, const char *name, const cotan_port *ports,
                        size_t count) {
  (void)fprintf(out, "static const cotan_port %s[] = {\n", name);
  for (size_t i = 0; i < count; i++) write_port(out, arena, &ports[i]);
  (void)fputs("  {0}};\n", out);
}

static void write_description(FILE *out, const ct_package *p) {
  ct_arena *arena = p->module->arena;
  const cotan_library *library = &p->library;
  write_ports(out, arena, "weights", library->weights, library->weight_count);
  for (size_t i = 0; i < library->function_count; i++) {
    const cotan_function *f = &library->functions[i];
    write_ports(out, arena, ct_format(arena, "inputs%zu", i), f->inputs, f->input_count);
    write_ports(out, arena, ct_format(arena, "outputs%zu", i), f->outputs, f->output_count);
  }
  (void)fputs("static const cotan_function functions[] = {\n", out);
  for (size_t i = 0; i < library->function_count; i++) {
    const cotan_function *f = &library->functions[i];
    (void)fprintf(out, "  {\"%s\", %zu, %zu, inputs%zu, outputs%zu},\n", f->name, f->input_count,
                  f->output_count, i, i);
  }
  (void)fputs("};\nstatic const cotan_symbol symbols[] = {\n", out);
  for (size_t i = 0; i < library->symbol_count; i++) {
    const cotan_symbol *s = &library->symbols[i];
    (void)fprintf(out, "  {%s, ", ct_c_string(arena, s->name));
    write_number(out, s->least);
    write_number(out, s->most);
    (void)fprintf(out, "'%c', ", s->source);
    write_size(out, s->left);
    write_size(out, s->right);
    (void)fputs("},\n", out);
  }
  (void)fputs("  {0}};\n", out);
}

static size_t room_for(const cotan_port *weight) {
  return (cotan_weight_bytes(weight) + WEIGHT_ALIGNMENT - 1) / WEIGHT_ALIGNMENT * WEIGHT_ALIGNMENT;
}

void ct_write_embedded(FILE *out, const ct_package *p) {
  static const char zeros[WEIGHT_ALIGNMENT];
  for (size_t i = 0; i < p->library.weight_count; i++) {
    size_t bytes = cotan_weight_bytes(&p->library.weights[i]);
    (void)fwrite(p->weights[i], 1, bytes, out);
    (void)fwrite(zeros, 1, room_for(&p->library.weights[i]) - bytes, out);
  }
}

// The assembler takes in the file, since the compiler would hold a node for each of its bytes.
static void write_embedding(FILE *out, const ct_package *p, const char *file) {
  (void)fprintf(out,
                "__asm__(\".pushsection .rodata.weights, \\\"a\\\"\\n.balign %d\\nembedded:\\n"
                ".incbin \\\"%s\\\"\\n.popsection\");\n"
                "extern const char embedded[] __attribute__((visibility(\"hidden\")));\n"
                "static const void *const elements[] = {\n",
                WEIGHT_ALIGNMENT, file);
  for (size_t i = 0, start = 0; i < p->library.weight_count;
       start += room_for(&p->library.weights[i++]))
    (void)fprintf(out, "  embedded + %zu,\n", start);
  (void)fputs("  0};\n", out);
}

// A function up to its last parameter, and then its arrays of sizes and addresses.
static void write_arguments(FILE *out, const ct_package *p, size_t function, const char *head,
                            const char *tail, bool goes_backward) {
  const cotan_function *f = &p->library.functions[function];
  ct_c_function c = ct_typed_function(p, function);
  if (c.parameters.len > MOST_OPTIMIZED_PARAMETERS)
    (void)fputs("__attribute__((optnone, noinline))\n", out);
  ct_write_template(out, p, head);
  CT_EACH(i, c.parameters) {
    if (!goes_backward || ct_goes_backward(c.parameters.items[i].port))
      (void)fprintf(out, ", %sa%zu", c.parameters.items[i].type, i);
  }
  ct_write_template(out, p, tail);
  (void)fputs(") {\n  const int64_t sizes[] = {", out);
  size_t next = 0;
  for (; next < c.parameters.len && c.parameters.items[next].symbol; next++)
    if (!goes_backward) (void)fprintf(out, "a%zu, ", next);
  (void)fputs("0};\n  const void *addresses[] = {", out);
  for (size_t i = 0; i < f->input_count; i++, next++)
    if (!goes_backward || ct_goes_backward(&f->inputs[i]))
      (void)fprintf(out, "%sa%zu, ", f->inputs[i].rank ? "" : "&", next);
  char *kept = ct_format(p->module->arena, "%s", c.kept);
  for (size_t i = 0; i < f->output_count; next += c.kept[i++] != '1') {
    if (goes_backward && !ct_goes_backward(&f->outputs[i])) kept[i] = '1';
    (void)(kept[i] == '1' ? fputs("0, ", out) : fprintf(out, "a%zu, ", next));
  }
  (void)fprintf(out, "0};\n  const char *kept = \"%s\";\n", kept);
}

static void write_typed(FILE *out, const ct_package *p, size_t function) {
  const char *name = p->library.functions[function].name;
  write_arguments(out, p, function,
                  ct_format(p->module->arena, "cotan_status @_%s(@_instance *m", name), "", false);
  (void)fprintf(out, "  return cotan_call_plain(OWN, %zu, sizes, addresses, kept);\n}\n", function);
}

static void write_sweeps(FILE *out, const ct_package *p) {
  write_arguments(out, p, CT_VALUE, "cotan_status @_forward(@_instance *m", ", @_tape **tape",
                  false);
  ct_write_template(
      out, p,
      "  cotan_tape *made = 0;\n"
      "  cotan_status status = cotan_forward(OWN, sizes, addresses, kept, tape ? &made : 0);\n"
      "  if (tape) *tape = (@_tape *)made;\n  return status;\n}\n");
  write_arguments(out, p, CT_GRAD, "cotan_status @_backward(@_instance *m, @_tape *tape", "", true);
  ct_write_template(
      out, p,
      "  return cotan_backward(OWN, (cotan_tape *)tape, addresses, kept);\n}\n"
      "void @_discard(@_instance *m, @_tape *tape) { cotan_discard(OWN, (cotan_tape *)tape); }\n"
      "__attribute__((visibility(\"default\")))\n"
      "cotan_status @_record_(@_instance *m, const DLTensor *const *inputs, size_t count,\n"
      "    cotan_tape **tape) { return cotan_record(OWN, inputs, count, tape); }\n"
      "__attribute__((visibility(\"default\")))\n"
      "cotan_status @_rewind_(@_instance *m, cotan_tape *tape, void *const *seeds) {\n"
      "  return cotan_rewind(OWN, tape, seeds);\n}\n");
  if (ct_offers_rule(p))
    ct_write_template(
        out, p,
        "__attribute__((visibility(\"default\")))\n"
        "cotan_status @_adjoint_(@_instance *m, @_tape *tape, void *const *shadows) {\n"
        "  return cotan_adjoint(OWN, (cotan_tape *)tape, shadows);\n}\n");
}

void ct_write_wrapper(FILE *out, const ct_package *p, const char *embedded) {
  const cotan_library *library = &p->library;
  ct_write_template(out, p, opening);
  bool is_for_gpu = p->module->options.gpu.chip;
  if (is_for_gpu) (void)fputs(gpu_files, out);
  write_description(out, p);
  if (embedded) write_embedding(out, p, embedded);
  (void)fprintf(out,
                "static const cotan_tables tables = {\n  {%d, %s, \"%s\", %zu, %zu, %zu, "
                "functions, weights, symbols},\n"
                "  &%s_code_, \"%s\", %s, &is_set_up, %s};\n",
                library->version, ct_c_string(p->module->arena, p->name), p->target,
                library->function_count, library->weight_count, library->symbol_count, p->prefix,
                p->features, embedded ? "elements" : "0", is_for_gpu ? "&cotan_gpu_device" : "0");
  ct_write_template(out, p, functions);
  for (size_t i = 0; i < library->function_count; i++) write_typed(out, p, i);
  if (p->has_sweeps) write_sweeps(out, p);
}
