// isolate.c: make each kernel stand alone. Its calls are inlined, and each global that it names
// becomes an argument, so that the kernel gets the global's mirror like any other memory.
#include "gpu/isolate.h"
#include "gpu/draft.h"
#include "gpu/map.h"
#include "opt/opt.h"

enum { DEEPEST_CALL = 64 };

static bool has_odd_type(const ct_value_vec *values) {
  CT_EACH(i, *values) {
    const ct_type *type = values->items[i]->type;
    if (type->kind == CT_TENSOR || type->bits > (type->kind == CT_INT ? 128 : 64)) return true;
  }
  return false;
}

static const char *own_obstacle(const ct_gpu *gpu, const ct_op *op) {
  if (has_odd_type(&op->results) || has_odd_type(&op->operands))
    return "it uses a type that GPUs lack";
  switch (op->code) {
    case CT_OP_ALLOCA:
      return ct_is(ct_operand(op, 0), CT_OP_CONSTANT) ? NULL : "it has a local of dynamic size";
    case CT_OP_ALLOCATE:
    case CT_OP_FREE:
    case CT_OP_TAPE_ALLOC:
    case CT_OP_DEVICE_ALLOC:
    case CT_OP_DEVICE_FREE: return "it allocates memory";
    case CT_OP_LAUNCH:
    case CT_OP_DEVICE_COPY:
    case CT_OP_DEVICE_FILL: return "it gives work to the GPU itself";
    case CT_OP_FOREIGN: return "it has an instruction of the host";
    case CT_OP_ADDRESS: return op->symbol->is_variable ? NULL : "it takes a function's address";
    case CT_OP_LOAD:
    case CT_OP_STORE:
      return ct_accessed_type(op) == &ct_ptr ? "it keeps addresses in memory" : NULL;
    case CT_OP_INTTOPTR: return "it makes an address of an integer";
    case CT_OP_ASYNC_COPY:
    case CT_OP_LDMATRIX:
    case CT_OP_MMA: return gpu->vendor == CT_NVIDIA ? NULL : "it has an op of NVIDIA's GPUs";
    default: return NULL;
  }
}

static ct_obstacle find_obstacle(const ct_gpu *gpu, const ct_block *block, int depth) {
  CT_EACH_NESTED(op, block) {
    ct_obstacle found = {op, own_obstacle(gpu, op)};
    if (op->code == CT_OP_CALL && (!op->symbol->body || op->symbol->body->next))
      found.cause = ct_format(ct_module_of(op)->scratch, "it calls '%s', which has no body here",
                              op->symbol->display);
    else if (op->code == CT_OP_CALL && depth == DEEPEST_CALL) found.cause = "it is recursive";
    else if (op->code == CT_OP_CALL) found = find_obstacle(gpu, op->symbol->body, depth + 1);
    if (found.cause) return found;
  }
  return (ct_obstacle){0};
}

ct_obstacle ct_find_obstacle(const ct_gpu *gpu, const ct_block *block) {
  return find_obstacle(gpu, block, 0);
}

static void inline_calls(ct_func *kernel) {
  for (bool has_calls = true; has_calls;) {
    ct_mapping replaced = {.arena = kernel->module->scratch};
    ct_op_vec calls = {0};
    CT_EACH_NESTED(op, kernel->body) {
      if (op->code == CT_OP_CALL) CT_PUSH(replaced.arena, &calls, op);
    }
    CT_EACH(i, calls) {
      ct_op *call = calls.items[i];
      CT_EACH(k, call->operands)
        call->operands.items[k] = ct_mapped(&replaced, ct_operand(call, k));
      ct_inline_call(call, call, &replaced);
    }
    ct_remap(&replaced, kernel->body);
    has_calls = calls.len;
  }
}

static ct_symbol_vec *take_globals(ct_arena *arena, ct_func *kernel) {
  ct_symbol_vec *globals = CT_NEW(arena, ct_symbol_vec);
  ct_mapping replaced = {.arena = arena};
  ct_map parameters = {0};
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code != CT_OP_ADDRESS) continue;
    ct_value *parameter = ct_map_get(&parameters, (uintptr_t)op->symbol);
    if (!parameter) {
      CT_PUSH(arena, globals, op->symbol);
      CT_PUSH(kernel->module->arena, &kernel->params, &ct_ptr);
      parameter = ct_add_arg(kernel->body, &ct_ptr);
      ct_map_put(arena, &parameters, (uintptr_t)op->symbol, parameter);
    }
    ct_map_value(&replaced, ct_result(op), parameter);
    ct_erase(op);
  }
  ct_remap(&replaced, kernel->body);
  return globals;
}

static ct_status isolate(const ct_gpu *gpu, ct_func *kernel, ct_map *globals) {
  ct_module *module = kernel->module;
  if (!kernel->body || kernel->body->next)
    return ct_error(module->diag, kernel->loc, "the kernel '%s' has no structured body",
                    kernel->display);
  ct_obstacle obstacle = ct_find_obstacle(gpu, kernel->body);
  if (obstacle.cause)
    return ct_error(module->diag, obstacle.op->loc ? obstacle.op->loc : kernel->loc,
                    "this cannot run on %s, since %s; change that, or use another --target",
                    gpu->name, obstacle.cause);
  inline_calls(kernel);
  CT_EACH_NESTED(op, kernel->body) {  // nothing is on the tape
    if (op->code == CT_OP_TAPE_MARK || op->code == CT_OP_TAPE_RELEASE) ct_erase(op);
  }
  ct_map_put(module->scratch, globals, (uintptr_t)kernel, take_globals(module->scratch, kernel));
  return CT_OK;
}

static ct_status isolate_launched(const ct_gpu *gpu, const ct_block *block, ct_map *globals) {
  CT_EACH_NESTED(op, block) {
    if (op->code != CT_OP_LAUNCH) continue;
    if (!ct_map_get(globals, (uintptr_t)op->symbol)) CT_TRY(isolate(gpu, op->symbol, globals));
    const ct_symbol_vec *passed = ct_map_get(globals, (uintptr_t)op->symbol);
    ct_builder b = ct_builder_before(op);
    CT_EACH(i, *passed) ct_add_operand(op, ct_address(&b, passed->items[i]));
  }
  return CT_OK;
}

ct_status ct_isolate_kernels(ct_module *module) {
  const ct_gpu *gpu = ct_gpu_of(module);
  ct_map globals = {0};
  for (size_t i = 0; gpu && i < module->symbols.len; i++) {
    const ct_func *func = module->symbols.items[i];
    if (func->body && !func->gpu.is_kernel) CT_TRY(isolate_launched(gpu, func->body, &globals));
  }
  return CT_OK;
}
