// entry.c: the function of tensors that stands for the user's. It gives each output zeroed memory
// of its own, and calls the user's function through a root, as a derivative request does.
#include "front/llvm/entry.h"

#include "front/llvm/fortran/descriptors.h"
#include "front/llvm/reader.h"
#include "front/llvm/work.h"

#define ROOT "cotan.entry"
#define STUB "cotan.entry.request"

static LLVMValueRef call_by_name(LLVMBuilderRef b, LLVMModuleRef program, const char *name,
                                 LLVMValueRef argument) {
  LLVMTypeRef param = argument ? LLVMTypeOf(argument) : NULL;
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetModuleContext(program)), &param,
                                      argument != NULL, false);
  LLVMValueRef callee = LLVMGetNamedFunction(program, name);
  return LLVMBuildCall2(b, type, callee ? callee : LLVMAddFunction(program, name, type), &argument,
                        argument != NULL, "");
}

static bool may_throw(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    const char *name = ct_name_of(f);
    if (LLVMIsDeclaration(f) && (ct_has_prefix(name, "_Z") || ct_has_prefix(name, "__cxa_throw")))
      return true;
  }
  return false;
}

// Where an exception ends, as a failure of the library's call.
static LLVMBasicBlockRef add_handler(ct_llvm_job *job, LLVMValueRef function, LLVMValueRef callee) {
  static const char routine[] = "__gxx_personality_v0";
  LLVMContextRef context = LLVMGetModuleContext(job->program);
  LLVMTypeRef parts[] = {LLVMPointerTypeInContext(context, 0), LLVMInt32TypeInContext(context)};
  LLVMValueRef personality = LLVMGetNamedFunction(job->program, routine);
  if (!personality)
    personality = LLVMAddFunction(job->program, routine, LLVMFunctionType(parts[1], NULL, 0, true));
  LLVMSetPersonalityFn(function, personality);
  LLVMBasicBlockRef handler = LLVMAppendBasicBlockInContext(context, function, "");
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, handler);
  LLVMValueRef pad =
      LLVMBuildLandingPad(b, LLVMStructTypeInContext(context, parts, 2, false), NULL, 1, "");
  LLVMAddClause(pad, LLVMConstNull(parts[0]));
  call_by_name(b, job->program, "__cxa_begin_catch", LLVMBuildExtractValue(b, pad, 0, ""));
  call_by_name(b, job->program, "__cxa_end_catch", NULL);
  const char *text =
      ct_format(job->arena, "an exception left '%s'", ct_llvm_display_name(job->arena, callee));
  text = ct_located(job->arena, ct_llvm_location(job->arena, callee), "error", text);
  call_by_name(b, job->program, "cotan_fail", LLVMBuildGlobalString(b, text, "cotan.message"));
  LLVMBuildUnreachable(b);
  LLVMDisposeBuilder(b);
  return handler;
}

static LLVMValueRef call_source(ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef callee,
                                LLVMValueRef *args, bool catches) {
  LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInsertBlock(b)), call = NULL;
  LLVMTypeRef type = LLVMGlobalGetValueType(callee);
  if (catches) {
    LLVMBasicBlockRef next = LLVMAppendBasicBlockInContext(LLVMGetTypeContext(type), caller, "");
    call = LLVMBuildInvoke2(b, type, callee, args, LLVMCountParams(callee), next,
                            add_handler(job, caller, callee), "");
    LLVMPositionBuilderAtEnd(b, next);
  } else {
    call = LLVMBuildCall2(b, type, callee, args, LLVMCountParams(callee), "");
  }
  ct_follow_abi(call, callee);
  return call;
}

static LLVMBuilderRef builder_create_in(LLVMValueRef function) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, ""));
  return b;
}

static LLVMTypeRef llvm_number_type(LLVMContextRef context, const ct_type *type) {
  if (type->kind == CT_INT) return LLVMIntTypeInContext(context, type->bits);
  if (type == &ct_f64) return LLVMDoubleTypeInContext(context);
  return type == &ct_f32 ? LLVMFloatTypeInContext(context) : LLVMHalfTypeInContext(context);
}

// The root takes a Fortran scalar by value, and last the extents of assumed-shape arrays.
static void pass_as_fortran(LLVMBuilderRef b, const ct_source_entry *e, LLVMValueRef *args) {
  LLVMValueRef *extents = args + e->parameters.len;
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    if (p->assumed_rank) args[i] = ct_describe_array(b, args[i], p->type, p->rank, extents);
    extents += p->assumed_rank;
    if (!p->assumed_rank && (!p->is_reference || p->is_pointer)) continue;
    LLVMValueRef local = LLVMBuildAlloca(b, LLVMTypeOf(args[i]), "");
    LLVMBuildStore(b, args[i], local);
    args[i] = local;
  }
}

static size_t count_root_parameters(const ct_source_entry *e) {
  size_t count = e->parameters.len;
  CT_EACH(i, e->parameters) count += e->parameters.items[i].assumed_rank;
  return count;
}

static void define_root(ct_llvm_job *job, const ct_source_entry *e, bool catches) {
  LLVMValueRef root = LLVMGetNamedFunction(job->program, ROOT);
  LLVMValueRef *args = CT_NEW_ARRAY(job->arena, LLVMValueRef, count_root_parameters(e) + 1);
  LLVMBuilderRef b = builder_create_in(root);
  LLVMGetParams(root, args);
  if (!catches) LLVMSetCurrentDebugLocation2(b, ct_llvm_locate_like(root, e->function));
  pass_as_fortran(b, e, args);
  LLVMValueRef result = call_source(job, b, e->function, args, catches);
  if (e->result.type) LLVMBuildAggregateRet(b, &result, 1);
  else LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
}

static void copy_target(ct_arena *arena, LLVMValueRef to, LLVMValueRef from) {
  unsigned count = LLVMGetAttributeCountAtIndex(from, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = CT_NEW_ARRAY(arena, LLVMAttributeRef, count + 1);
  LLVMGetAttributesAtIndex(from, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (LLVMIsStringAttribute(attributes[i]) ||
        LLVMGetEnumAttributeKind(attributes[i]) == ct_attribute_kind("uwtable"))
      LLVMAddAttributeAtIndex(to, LLVMAttributeFunctionIndex, attributes[i]);
}

void ct_request_entry(ct_llvm_job *job, const ct_source_entry *e) {
  LLVMTypeRef type = LLVMGlobalGetValueType(e->function), result = LLVMGetReturnType(type);
  LLVMContextRef context = LLVMGetTypeContext(type);
  size_t count = count_root_parameters(e);
  LLVMTypeRef *params = CT_NEW_ARRAY(job->arena, LLVMTypeRef, count + 1);
  LLVMGetParamTypes(type, params);
  for (size_t i = 0; i < count; i++) {
    const ct_parameter *p = i < e->parameters.len ? &e->parameters.items[i] : NULL;
    if (!p || (p->is_reference && !p->is_pointer))
      params[i] = llvm_number_type(context, p ? p->type : &ct_i64);
  }
  if (e->result.type) result = LLVMStructTypeInContext(context, &result, 1, false);
  type = LLVMFunctionType(result, params, (unsigned)count, false);
  char *constants = memset(ct_alloc(job->arena, count + 1, 1), 'c', count);
  ct_llvm_request request = {
      .stub = LLVMAddFunction(job->program, STUB, type),
      .root = LLVMAddFunction(job->program, ROOT, type),
      .request = {.width = 1, .arguments = constants, .results = e->result.type ? "c" : ""},
      .loc = e->loc,
      .display = e->display};
  copy_target(job->arena, request.root, e->function);
  define_root(job, e, false);
  CT_PUSH(job->arena, &job->wishes.requests, request);
}

// ---- In our IR ----

static ct_value *size_of(ct_builder *b, const ct_map *values, ct_size_rule rule) {
  const ct_size_symbol *s = rule.symbol;
  if (!s) return ct_index(b, rule.offset);
  ct_value *value = ct_map_get(values, (uintptr_t)s);
  if (!value) {
    static const ct_opcode codes[] = {CT_OP_ADDI, CT_OP_SUBI, CT_OP_MULI, CT_OP_DIVSI};
    static const char operations[] = "+-*/";
    ct_value *left = size_of(b, values, s->left), *right = size_of(b, values, s->right);
    value = ct_binary(b, codes[strchr(operations, s->operation) - operations], left, right);
  }
  return ct_binary_imm(b, CT_OP_ADDI, ct_binary_imm(b, CT_OP_MULI, value, rule.scale), rule.offset);
}

static const ct_type *type_of(ct_module *module, const ct_parameter *p) {
  int64_t dims[CT_MAX_RANK];
  for (unsigned i = 0; i < p->rank; i++)
    dims[i] = p->sizes[i].symbol ? CT_DYNAMIC : p->sizes[i].offset;
  return p->is_pointer ? ct_tensor_type(module, p->type, p->rank, dims) : p->type;
}

static void add_port(ct_module *module, ct_port_vec *ports, ct_type_vec *types,
                     const ct_parameter *p) {
  ct_port port = {.name = p->name, .is_unsigned = p->is_unsigned, .gives = p->symbol};
  memcpy(port.sizes, p->sizes, sizeof port.sizes);
  CT_PUSH(module->arena, ports, port);
  CT_PUSH(module->arena, types, type_of(module, p));
}

static bool is_input(const ct_parameter *p) { return !p->is_pointer || p->is_read; }

static void declare(const ct_source_entry *e, const ct_func *root, ct_entry *out) {
  ct_func *func = out->func = ct_add_symbol(e->module, "cotan.entry.tensors");
  func->display = e->display;
  func->loc = e->loc;
  func->like = e->module->like = root->like;
  func->features = root->features;
  if (e->result.type) add_port(e->module, &out->outputs, &func->results, &e->result);
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    if (is_input(p)) add_port(e->module, &out->inputs, &func->params, p);
    if (p->is_written) add_port(e->module, &out->outputs, &func->results, p);
    if (p->is_written && p->is_read)
      out->outputs.items[out->outputs.len - 1].replaces = out->inputs.len;
  }
}

// A pointer that is not `const` gets a copy, so that the caller's input stays as it is.
static ct_value *memory_for(ct_builder *b, const ct_parameter *p, ct_value *input,
                            const ct_shape *shape) {
  if (p->is_const && !p->is_written) return ct_elements_of(b, input);
  ct_value *bytes = ct_binary_imm(b, CT_OP_MULI, ct_element_count(b, shape), p->type->size);
  ct_value *memory = ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, 16);
  ct_write_tensor(b, input ? input : ct_filled(b, ct_zero(b, p->type), shape), memory);
  return memory;
}

static void define(const ct_source_entry *e, ct_func *root, ct_func *func) {
  ct_arena *arena = e->module->arena;
  ct_builder b = {.block = ct_add_body(func), .loc = e->loc};
  ct_value **args = CT_NEW_ARRAY(arena, ct_value *, count_root_parameters(e)),
           **next = b.block->args.items;
  ct_shape *shapes = CT_NEW_ARRAY(arena, ct_shape, e->parameters.len);
  ct_map sizes = {0};
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    if (is_input(p)) args[i] = *next++;
    if (p->symbol)
      ct_map_put(arena, &sizes, (uintptr_t)p->symbol,
                 ct_resize(&b, args[i], &ct_i64, !p->is_unsigned && p->type != &ct_i1));
  }
  CT_EACH(i, e->own_sizes) {
    size_t input = 0;
    unsigned axis = 0;
    ct_find_own_size(e, e->own_sizes.items[i], &input, &axis);
    ct_map_put(arena, &sizes, (uintptr_t)e->own_sizes.items[i], ct_dim(&b, args[input], axis));
  }
  size_t count = e->parameters.len;
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    shapes[i].rank = p->rank;
    for (unsigned k = 0; k < p->rank; k++) shapes[i].sizes[k] = size_of(&b, &sizes, p->sizes[k]);
    for (unsigned k = p->assumed_rank; k-- > 0;) args[count++] = shapes[i].sizes[k];
    if (p->is_pointer) args[i] = memory_for(&b, p, args[i], &shapes[i]);
  }
  ct_value_vec results = ct_call(&b, root, count, args)->results;
  results.cap = results.len;
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    if (p->is_written)
      CT_PUSH(arena, &results,
              ct_cast_tensor(&b, ct_tensor_at(&b, args[i], p->type, &shapes[i]),
                             type_of(e->module, p)));
  }
  ct_build(&b, CT_OP_RETURN, results.len, results.items);
}

// The derivatives guard against exceptions themselves, so only the program's own root catches them.
void ct_wrap_entry(ct_llvm_job *job, const ct_source_entry *e, ct_entry *out) {
  ct_func *root = ct_lookup(e->module, ROOT);
  ct_lookup(e->module, STUB)->is_public = false;
  declare(e, root, out);
  define(e, root, out->func);
  if (!may_throw(job->program)) return;
  ct_llvm_delete_body(LLVMGetNamedFunction(job->program, ROOT));
  define_root(job, e, true);
}

// ---- Setting up ----

static unsigned long long priority_of(LLVMValueRef constructor) {
  return LLVMConstIntGetZExtValue(LLVMGetAggregateElement(constructor, 0));
}

// They must wait until the processor is known to have their instructions.
static ct_llvm_values take_constructors(ct_llvm_job *job) {
  ct_llvm_values list = {0};
  LLVMValueRef global = LLVMGetNamedGlobal(job->program, "llvm.global_ctors"), next = NULL;
  for (unsigned i = 0; global && (next = LLVMGetAggregateElement(LLVMGetInitializer(global), i));
       i++) {
    size_t k = list.len;
    CT_PUSH(job->arena, &list, next);
    for (; k && priority_of(list.items[k - 1]) > priority_of(next); k--)
      list.items[k] = list.items[k - 1];
    list.items[k] = next;
  }
  CT_EACH(i, list) list.items[i] = LLVMGetAggregateElement(list.items[i], 1);
  if (global) LLVMDeleteGlobal(global);
  return list;
}

LLVMValueRef ct_gather_set_up(ct_llvm_job *job, LLVMValueRef init, const char *name) {
  ct_llvm_values calls = take_constructors(job);
  if (init) CT_PUSH(job->arena, &calls, init);
  if (!calls.len) return NULL;
  LLVMContextRef context = LLVMGetModuleContext(job->program);
  LLVMTypeRef table = LLVMPointerTypeInContext(context, 0);
  LLVMValueRef set_up = LLVMAddFunction(
      job->program, name, LLVMFunctionType(LLVMVoidTypeInContext(context), &table, 1, false));
  LLVMBuilderRef b = builder_create_in(set_up);
  bool catches = may_throw(job->program);
  CT_EACH(i, calls) {
    if (LLVMIsAFunction(calls.items[i])) call_source(job, b, calls.items[i], NULL, catches);
  }
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
  return set_up;
}
