// library.c: stands in for a stored library of version 1, which would serve one processor alone.
// It has that version's binary interface, and computes 2x.
#include <spring.inc>

#ifndef VERSION
#define VERSION 1
#endif

static const char *const no_names[] = {0};
static const cotan_port input = {"x", no_names, COTAN_INPUT, {kDLFloat, 64, 1}, 0, 0, -1};
static const cotan_port output = {"result0", no_names, COTAN_RESULT, {kDLFloat, 64, 1}, 0, 0, -1};
static const cotan_function value = {"value", 1, 1, &input, &output};
static const cotan_library library = {VERSION, "spring", "cpu", 1, 0, 0, &value, 0, 0};

struct spring_instance {
  double number;
  DLTensor result;
};

cotan_status spring_create(spring_instance **instance, const char *weights) {
  static spring_instance only = {0, {&only.number, {kDLCPU, 0}, 0, {kDLFloat, 64, 1}, 0, 0, 0}};
  *instance = &only;
  return weights ? COTAN_BAD_FILE : COTAN_OK;
}

cotan_status spring_call(spring_instance *instance, const char *function,
                         const DLTensor *const *inputs, size_t input_count,
                         const DLTensor *const *outputs, size_t output_count) {
  if (!function || input_count != 1 || outputs || output_count) return COTAN_BAD_ARGUMENT;
  instance->number = 2 * *(const double *)inputs[0]->data;
  return COTAN_OK;
}

const DLTensor *spring_output(spring_instance *instance, const char *name) {
  return name ? &instance->result : 0;
}

const cotan_library *spring_describe(void) { return &library; }
const char *spring_error(void) { return "the stand-in cannot do that"; }

// NOLINTBEGIN(misc-unused-parameters)
void spring_destroy(spring_instance *instance) {}
cotan_status spring_set_threads(spring_instance *instance, int count) { return COTAN_OK; }
const DLTensor *spring_weight(spring_instance *instance, const char *name) { return 0; }
cotan_status spring_save_weights(spring_instance *instance, const char *path) {
  return COTAN_FAILED;
}
cotan_status spring_set_weight(spring_instance *instance, const char *name, const DLTensor *value) {
  return COTAN_FAILED;
}
// NOLINTEND(misc-unused-parameters)
