// header.c: the header of a library, which is also its manual.
#include <inttypes.h>
#include <string.h>

#include "package/files.h"

// ---- The parameters of the typed functions ----

static const char *c_type(ct_arena *arena, DLDataType dtype) {
  if (dtype.code == COTAN_BOOL_CODE) return "bool";
  if (dtype.code == kDLFloat && dtype.bits > 16) return dtype.bits == 32 ? "float" : "double";
  return ct_format(arena, "%sint%d_t", dtype.code == kDLInt ? "" : "u", dtype.bits);
}

// A keyword of C or C++, or what may be a type or a macro where the header is included.
static bool is_reserved(ct_arena *arena, const char *name) {
  static const char words[] =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
      "co_return co_yield compl complex concept const const_cast consteval constexpr constinit "
      "continue decltype default delete do double dynamic_cast else enum errno explicit export "
      "extern false float for friend goto I i386 if imaginary inline int linux long "
      "math_errhandling "
      "mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private "
      "protected public register reinterpret_cast requires restrict return short signed sizeof "
      "static static_assert static_cast stderr stdin stdout struct switch template this "
      "thread_local throw true try typedef typeid typename typeof typeof_unqual union unix "
      "unsigned "
      "using virtual void volatile while xor xor_eq ";
  size_t length = strlen(name);
  return strstr(words, ct_format(arena, " %s ", name)) ||
         (length > 2 && !strcmp(name + length - 2, "_t")) ||
         (length > 2 && name[length - 1] != '_' && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz"));
}

static const char *fresh_name(ct_arena *arena, ct_map *taken, const char *wanted) {
  const char *stem = ct_c_name(arena, wanted);
  if (is_reserved(arena, stem)) stem = ct_format(arena, "%s_", stem);
  const char *name = stem;
  for (unsigned n = 2; ct_map_get(taken, ct_hash_text(name)); n++)
    name = ct_format(arena, "%s%u", stem, n);
  ct_map_put(arena, taken, ct_hash_text(name), (void *)name);
  return name;
}

static bool is_given_as_number(const cotan_function *f, size_t symbol) {
  for (size_t i = 0; i < f->input_count; i++)
    if (f->inputs[i].symbol == (int64_t)symbol) return true;
  return false;
}

// The derivatives come last, in rounds through the variables.
static bool is_by_weight(const ct_package *p, size_t function, size_t output) {
  ct_function_kind kind = p->kinds[function];
  size_t results = p->library.functions->output_count;
  if (kind == CT_JVP || output < results) return false;
  return p->inputs[p->by[kind].items[(output - results) % p->by[kind].len]].role != COTAN_INPUT;
}

ct_c_function ct_typed_function(const ct_package *p, size_t function) {
  ct_arena *arena = p->module->arena;
  const cotan_function *f = &p->library.functions[function];
  char *kept = ct_alloc(arena, f->output_count + 1, 1);
  for (size_t i = 0; i < f->output_count; i++) kept[i] = '0';
  ct_c_function c = {.kept = kept};
  ct_map taken = {0};
  fresh_name(arena, &taken, "instance");
  fresh_name(arena, &taken, "tape");
  for (size_t i = 0; i < p->library.symbol_count; i++) {
    const cotan_symbol *s = &p->library.symbols[i];
    if (s->source == 'i' && !is_given_as_number(f, i))
      CT_PUSH(arena, &c.parameters,
              (ct_c_parameter){"int64_t ", fresh_name(arena, &taken, s->name), NULL, s});
  }
  for (const cotan_port *port = f->inputs; port != f->inputs + f->input_count; port++) {
    const char *type =
        ct_format(arena, port->rank ? "const %s *" : "%s ", c_type(arena, port->dtype));
    CT_PUSH(arena, &c.parameters,
            (ct_c_parameter){type, fresh_name(arena, &taken, port->name), port, NULL});
  }
  for (size_t i = 0; i < f->output_count; i++) {
    const cotan_port *port = &f->outputs[i];
    const char *type = ct_format(arena, "%s *", c_type(arena, port->dtype));
    if (cotan_is_revealed(&p->library, port) || is_by_weight(p, function, i)) kept[i] = '1';
    else
      CT_PUSH(arena, &c.parameters,
              (ct_c_parameter){type, fresh_name(arena, &taken, port->name), port, NULL});
  }
  return c;
}

// ---- The text. In these templates '@' stands for the prefix. ----

static const char opening[] =
    "\n"
    "   Make an instance, call its functions, and destroy it. An instance serves one thread at a\n"
    "   time, and different instances run at once. It keeps its workspace, so calls allocate only\n"
    "   while the sizes grow. Tensors are dense and in row-major order, and outputs are "
    "overwritten.\n"
    "   An output may share memory with an input. 16-bit floats are passed as their bits.\n"
    "\n"
    "   Arguments are checked, unless COTAN_CHECK_INPUTS is 0, false or off when the instance is "
    "made.\n"
    "   A call that fails gives a status other than COTAN_OK, or null. Its outputs are then "
    "undefined,\n"
    "   and the instance is as it was. */\n"
    "#ifndef @_COTAN_H\n"
    "#define @_COTAN_H\n\n";

static const char instances[] =
    "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
    "typedef struct @_instance @_instance;\n\n"
    "/* `weights` is the path of a safetensors file, or null for those that were built. */\n"
    "cotan_status @_create(@_instance **instance, const char *weights);\n"
    "void @_destroy(@_instance *instance);\n\n"
    "/* How many threads its calls may use, the caller's among them. 0 is the default: "
    "COTAN_THREADS,\n"
    "   or else all the processors that this thread may use. The results are the same for any. */\n"
    "cotan_status @_set_threads(@_instance *instance, int count);\n\n"
    "/* For a GPU: the CUstream or hipStream_t that later calls work on, or null for the default "
    "one.\n"
    "   Tensors may be on the host or on the device. A call whose tensors are all on the device\n"
    "   may return before the stream has done its work. */\n"
    "cotan_status @_set_stream(@_instance *instance, void *stream);\n\n"
    "/* Why the last call of this thread that failed did so. */\n"
    "const char *@_error(void);\n";

static const char uniform[] =
    "\n/* The names, types and shapes of all that the functions take and give. */\n"
    "const cotan_library *@_describe(void);\n\n"
    "/* Calls a function by its name in that description, with DLPack tensors in its order. Where "
    "an\n"
    "   output is null it stays in the instance, and all do if `outputs` is null and its count 0. "
    "*/\n"
    "cotan_status @_call(@_instance *instance, const char *function,\n"
    "    const DLTensor *const *inputs, size_t input_count,\n"
    "    const DLTensor *const *outputs, size_t output_count);\n\n"
    "/* An output of the last call. It lasts until the next call, which may take it as an input. "
    "*/\n"
    "const DLTensor *@_output(@_instance *instance, const char *name);\n\n"
    "/* Each instance has weights of its own. The elements of a trainable one may be changed in "
    "place\n"
    "   between calls, and they stay at that address. Change any other with @_set_weight. */\n"
    "const DLTensor *@_weight(@_instance *instance, const char *name);\n"
    "cotan_status @_set_weight(@_instance *instance, const char *name, const DLTensor *value);\n"
    "/* All of them, as a safetensors file. */\n"
    "cotan_status @_save_weights(@_instance *instance, const char *path);\n"
    "cotan_status @_load_weights(@_instance *instance, const char *path);\n\n"
    "#ifdef __cplusplus\n}\n#endif\n";

static const char *const purposes[CT_KINDS] = {
    [CT_VALUE] = "The results.",
    [CT_GRAD] =
        "The results, and the gradient of the sum of each times its seed. A null seed is zero, "
        "but\n"
        "   if all are null the first is all ones.",
    [CT_JVP] = "The results, and their derivatives along the tangents.",
    [CT_JACOBIAN] =
        "The results, and the derivative of each of their elements by each element of an input.",
    [CT_HVP] =
        "The results, the gradient of the sum of each times its seed, and the derivative of that\n"
        "   gradient along the tangents. A null seed is zero, but if all are null the first is all "
        "ones."};

void ct_write_template(FILE *out, const ct_package *p, const char *text) {
  for (; *text; text++) (void)(*text == '@' ? fputs(p->prefix, out) : fputc(*text, out));
}

static void describe_port(FILE *out, const ct_package *p, const char *label, const cotan_port *port,
                          const char *note) {
  ct_arena *arena = p->module->arena;
  char type[COTAN_TEXT];
  (void)fprintf(out, "\n     %-20s %s", label,
                ct_comment_text(arena, cotan_port_text(&p->library, port, type)));
  if (*note) (void)fprintf(out, ", %s", note);
  for (const char *const *alias = port->aliases; *alias; alias++)
    (void)fprintf(out, ", also \"%s\"", ct_comment_text(arena, *alias));
}

static const char *quoted_name(const ct_package *p, const cotan_port *port) {
  return ct_format(p->module->arena, "\"%s\"", ct_comment_text(p->module->arena, port->name));
}

static void describe_parameter(FILE *out, const ct_package *p, const ct_c_parameter *c) {
  const cotan_symbol *s = c->symbol;
  if (!s) {
    describe_port(out, p, c->name, c->port, c->port->role >= COTAN_RESULT ? "written" : "");
    return;
  }
  (void)fprintf(out, "\n     %-20s the size \"%s\", ", c->name,
                ct_comment_text(p->module->arena, s->name));
  if (s->most == INT64_MAX) (void)fprintf(out, "at least %" PRId64, s->least);
  else (void)fprintf(out, "from %" PRId64 " to %" PRId64, s->least, s->most);
}

static void declare(FILE *out, const ct_package *p, const char *head, const ct_c_function *c,
                    bool goes_backward) {
  long line_start = ftell(out);
  (void)fputs("cotan_status ", out);
  ct_write_template(out, p, head);
  CT_EACH(i, c->parameters) {
    const ct_c_parameter *parameter = &c->parameters.items[i];
    if (goes_backward && !ct_goes_backward(parameter->port)) continue;
    bool fits =
        (size_t)(ftell(out) - line_start) + strlen(parameter->type) + strlen(parameter->name) < 96;
    if (!fits) line_start = ftell(out);
    (void)fprintf(out, ",%s%s%s", fits ? " " : "\n    ", parameter->type, parameter->name);
  }
}

static void declare_function(FILE *out, const ct_package *p, size_t function) {
  const cotan_function *f = &p->library.functions[function];
  ct_c_function c = ct_typed_function(p, function);
  (void)fprintf(out, "\n/* %s", purposes[p->kinds[function]]);
  CT_EACH(i, c.parameters) describe_parameter(out, p, &c.parameters.items[i]);
  if (strchr(c.kept, '1'))
    ct_write_template(out, p, "\n   These stay in the instance, for @_output:");
  for (size_t i = 0; i < f->output_count; i++)
    if (c.kept[i] == '1') describe_port(out, p, quoted_name(p, &f->outputs[i]), &f->outputs[i], "");
  (void)fputs(" */\n", out);
  declare(out, p, ct_format(p->module->arena, "@_%s(@_instance *instance", f->name), &c, false);
  (void)fputs(");\n", out);
}

static void declare_sweeps(FILE *out, const ct_package *p) {
  ct_c_function value = ct_typed_function(p, CT_VALUE), grad = ct_typed_function(p, CT_GRAD);
  ct_write_template(out, p,
                    "\n/* @_grad in two calls, for when the seeds depend on the results. The first "
                    "gives a tape,\n"
                    "   which the second or @_discard uses up. Any number may wait, while the "
                    "weights stay the same. */\n"
                    "typedef struct @_tape @_tape;\n");
  declare(out, p, "@_forward(@_instance *instance", &value, false);
  ct_write_template(out, p, ",\n    @_tape **tape);\n");
  declare(out, p, "@_backward(@_instance *instance, @_tape *tape", &grad, true);
  ct_write_template(out, p, ");\nvoid @_discard(@_instance *instance, @_tape *tape);\n");
}

static void list_weights(FILE *out, const ct_package *p, bool embeds_weights) {
  if (!p->library.weight_count) return;
  if (embeds_weights) (void)fputs("\n/* The weights are inside the library.", out);
  else
    (void)fprintf(
        out,
        "\n/* The weights are in \"%s.safetensors\", beside the shared library or the program.",
        ct_comment_text(p->module->arena, p->name));
  for (size_t i = 0; i < p->library.weight_count; i++) {
    const cotan_port *w = &p->library.weights[i];
    describe_port(out, p, quoted_name(p, w), w,
                  w->role == COTAN_PARAMETER ? "trainable"
                  : w->role == COTAN_STATE   ? "replaced by each call"
                                             : "");
  }
  (void)fputs(" */\n", out);
}

void ct_write_header(FILE *out, const ct_package *p, const char *shared_types,
                     bool embeds_weights) {
  ct_arena *arena = p->module->arena;
  (void)fprintf(out, "/* The function \"%s\", compiled by cotan " CT_VERSION " for %s.\n",
                ct_comment_text(arena, p->entry.func->display), p->target);
  ct_write_template(out, p, opening);
  (void)fputs(strstr(shared_types, "#ifndef"), out);
  ct_write_template(out, p, instances);
  for (size_t i = 0; i < p->library.function_count; i++) declare_function(out, p, i);
  if (p->has_sweeps) declare_sweeps(out, p);
  list_weights(out, p, embeds_weights);
  ct_write_template(out, p, uniform);
  if (ct_offers_rule(p)) ct_write_rule(out, p);
  (void)fputs("\n#endif\n", out);
}
