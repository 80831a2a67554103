// rule.c: the part of a header that makes NAME_value differentiable in programs that cotan
// compiles. docs/c.md has the contract of such rules. These two only pass their arguments on to the
// library.
#include <string.h>

#include "package/files.h"

static bool is_float_by_value(const ct_c_parameter *c) {
  return c->port && c->port->role == COTAN_INPUT && !c->port->rank && ct_is_real(c->port->dtype);
}

static bool is_pointer(const ct_c_parameter *c) { return strchr(c->type, '*'); }

// A rule cannot tell whether a number that is passed by value is active, so it must serve each.
bool ct_offers_rule(const ct_package *p) {
  bool *is_served = CT_NEW_ARRAY(p->module->arena, bool, p->entry.inputs.len + 1), has_any = false;
  CT_EACH(i, p->by[CT_GRAD]) is_served[p->by[CT_GRAD].items[i]] = true;
  CT_EACH(i, p->entry.inputs) {
    const cotan_port *port = &p->inputs[i];
    if (port->role != COTAN_INPUT || !ct_is_real(port->dtype)) continue;
    if (port->dtype.bits < 32 || (!port->rank && !is_served[i])) return false;
    has_any |= is_served[i];
  }
  CT_EACH(i, p->seeded) {
    if (p->outputs[p->seeded.items[i]].dtype.bits < 32) return false;
  }
  return has_any && p->has_sweeps && !strchr(ct_typed_function(p, CT_VALUE).kept, '1');
}

static void write_head(FILE *out, const ct_package *p, const char *head, const ct_c_function *c) {
  ct_write_template(out, p, head);
  ct_write_template(out, p, "(@_instance *m, @_instance *unused");
  CT_EACH(i, c->parameters) {
    const char *type = c->parameters.items[i].type;
    (void)fprintf(out, ",\n    %sa%zu", type, i);
    if (is_pointer(&c->parameters.items[i]))
      (void)fprintf(out, ", %sd%zu", type + (strncmp(type, "const ", 6) ? 0 : 6), i);
  }
}

static void write_augmented(FILE *out, const ct_package *p, const ct_c_function *c) {
  write_head(out, p, "__attribute__((weak)) @_taped_ @_augmented_", c);
  ct_write_template(out, p,
                    ") {\n  @_tape *tape;\n  @_taped_ taped;\n  taped.status = @_forward(m");
  CT_EACH(i, c->parameters) (void)fprintf(out, ", a%zu", i);
  (void)fputs(", &tape);\n  taped.tape = tape;\n  return taped;\n}\n", out);
}

static void write_reverse(FILE *out, const ct_package *p, const ct_c_function *c,
                          bool has_adjoints) {
  write_head(out, p,
             has_adjoints ? "__attribute__((weak)) @_adjoints_ @_reverse_"
                          : "__attribute__((weak)) void @_reverse_",
             c);
  ct_write_template(
      out, p,
      has_adjoints ? ", void *tape) {\n  @_adjoints_ adjoints = {0};\n" : ", void *tape) {\n");
  (void)fputs("  void *shadows[] = {", out);
  CT_EACH(i, c->parameters) {
    const ct_c_parameter *parameter = &c->parameters.items[i];
    if (is_float_by_value(parameter)) (void)fprintf(out, "&adjoints.d%zu, ", i);
    else if (is_pointer(parameter)) (void)fprintf(out, "d%zu, ", i);
    else if (parameter->port) (void)fputs("0, ", out);
  }
  ct_write_template(
      out, p,
      "0};\n  if (tape && @_adjoint_(m, (@_tape *)tape, shadows)) {\n"
      "    fprintf(stderr, \"cotan: error: %s\\n\", @_error());\n    exit(1);\n  }\n");
  (void)fputs(has_adjoints ? "  return adjoints;\n}\n" : "}\n", out);
}

void ct_write_rule(FILE *out, const ct_package *p) {
  ct_c_function c = ct_typed_function(p, CT_VALUE);
  bool has_adjoints = false;
  ct_write_template(
      out, p,
      "\n/* Code that `cotan cc` compiles can take reverse derivatives through @_value. The "
      "weights are\n"
      "   constants there. Names that end in an underscore are private. */\n"
      "#ifdef __COTAN__\n#include <cotan/cotan.h>\n#include <stdio.h>\n"
      "#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"\n"
      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
      "cotan_status @_adjoint_(@_instance *instance, @_tape *tape, void *const *shadows);\n"
      "typedef struct { void *tape; cotan_status status; } @_taped_;\n");
  CT_EACH(i, c.parameters) {
    if (!is_float_by_value(&c.parameters.items[i])) continue;
    (void)fprintf(out, "%s %sd%zu;", has_adjoints ? "" : "typedef struct {",
                  c.parameters.items[i].type, i);
    has_adjoints = true;
  }
  if (has_adjoints) ct_write_template(out, p, " } @_adjoints_;\n");
  write_augmented(out, p, &c);
  write_reverse(out, p, &c, has_adjoints);
  ct_write_template(out, p,
                    "#ifdef __cplusplus\n}\n#endif\n#pragma clang diagnostic pop\n"
                    "COTAN_REVERSE_RULE(@_value, @_augmented_, @_reverse_);\n#endif\n");
}
