// import.c: the bodies of the functions that requests reach, as basic blocks with arguments.
// A handler that cannot return is left out: an exception that gets that far leaves the derivative,
// which ends the program. import_unwinding.c has the functions that a handler waits for.
#include "front/llvm/import.h"

#include <llvm-c/DebugInfo.h>

typedef struct {
  LLVMBasicBlockRef from;
  ct_block *block;
  unsigned next_successor;
} visit;

typedef struct {
  ct_importer *im;
  ct_func *func;
  bool returns_exceptions;
  ct_map returning, blocks;
  CT_VEC(visit) postorder;
} body;

static bool follows_edge(const body *f, LLVMValueRef end, unsigned successor) {
  return !LLVMIsAInvokeInst(end) || !successor ||
         ct_map_get(&f->returning, (uintptr_t)LLVMGetUnwindDest(end));
}

static void define(ct_importer *im, LLVMValueRef value, ct_value_vec leaves) {
  ct_value_vec *kept = CT_NEW(im->arena, ct_value_vec);
  *kept = leaves;
  ct_map_put(im->arena, &im->values, (uintptr_t)value, kept);
}

static visit start_visit(body *f, LLVMBasicBlockRef from) {
  ct_importer *im = f->im;
  ct_block *block = f->blocks.len ? ct_new_block(f->func) : f->func->body;
  ct_map_put(im->arena, &f->blocks, (uintptr_t)from, block);
  for (LLVMValueRef i = LLVMGetFirstInstruction(from);
       LLVMIsAPHINode(i) || LLVMIsALandingPadInst(i); i = LLVMGetNextInstruction(i)) {
    ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(i));
    ct_value_vec args = {0};
    CT_EACH(k, leaves) CT_PUSH(im->arena, &args, ct_add_arg(block, leaves.items[k].type));
    define(im, i, args);
  }
  return (visit){from, block, 0};
}

static void order_blocks(body *f, LLVMValueRef function) {
  CT_VEC(visit) stack = {0};
  CT_PUSH(f->im->arena, &stack, start_visit(f, LLVMGetEntryBasicBlock(function)));
  while (stack.len) {
    visit *top = &stack.items[stack.len - 1];
    LLVMValueRef end = LLVMGetBasicBlockTerminator(top->from);
    if (top->next_successor == LLVMGetNumSuccessors(end)) {
      CT_PUSH(f->im->arena, &f->postorder, stack.items[--stack.len]);
      continue;
    }
    LLVMBasicBlockRef to = LLVMGetSuccessor(end, top->next_successor);
    if (follows_edge(f, end, top->next_successor++) && !ct_map_get(&f->blocks, (uintptr_t)to))
      CT_PUSH(f->im->arena, &stack, start_visit(f, to));
  }
}

static void add_edge(const body *f, ct_value_vec *operands, LLVMBasicBlockRef from,
                     LLVMBasicBlockRef to) {
  for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi)) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from) i++;
    ct_append_values(f->im, operands, ct_imported(f->im, LLVMGetIncomingValue(phi, i)));
  }
}

// `caught` follows the arguments of the first target. There is a second if there is a condition.
static void branch(const body *f, LLVMBasicBlockRef from, ct_value *condition,
                   LLVMBasicBlockRef to[2], ct_value_vec caught) {
  ct_value_vec operands = condition ? ct_one_value(f->im, condition) : (ct_value_vec){0};
  add_edge(f, &operands, from, to[0]);
  ct_append_values(f->im, &operands, caught);
  if (condition) add_edge(f, &operands, from, to[1]);
  ct_op *op =
      ct_build(&f->im->b, condition ? CT_OP_COND_BR : CT_OP_BR, operands.len, operands.items);
  for (int i = 0; i < 1 + (condition != NULL); i++)
    op->targets[i] = ct_map_get(&f->blocks, (uintptr_t)to[i]);
}

static void import_invoke(const body *f, LLVMBasicBlockRef from, LLVMValueRef invoke) {
  ct_importer *im = f->im;
  LLVMBasicBlockRef to[] = {LLVMGetUnwindDest(invoke), LLVMGetNormalDest(invoke)};
  bool catches = im->catches = follows_edge(f, invoke, 1);
  ct_value_vec results = ct_import_call(im, invoke);
  im->catches = false;
  results.len -= catches ? 3 : 0;
  define(im, invoke, results);
  if (catches)
    branch(f, from, results.items[results.len], to,
           (ct_value_vec){results.items + results.len + 1, 2, 2});
  else branch(f, from, NULL, to + 1, (ct_value_vec){0});
}

static void import_end(const body *f, LLVMBasicBlockRef from, LLVMValueRef end) {
  ct_importer *im = f->im;
  if (LLVMIsAInvokeInst(end)) {
    import_invoke(f, from, end);
  } else if (LLVMIsABranchInst(end)) {
    LLVMBasicBlockRef to[] = {LLVMGetSuccessor(end, 0),
                              LLVMGetSuccessor(end, LLVMGetNumSuccessors(end) - 1)};
    branch(f, from, to[0] != to[1] ? ct_imported_scalar(im, LLVMGetCondition(end)) : NULL, to,
           (ct_value_vec){0});
  } else if (LLVMIsAReturnInst(end)) {
    ct_value_vec results =
        LLVMGetNumOperands(end) ? ct_imported_operand(im, end, 0) : (ct_value_vec){0};
    if (f->returns_exceptions) {
      CT_PUSH(im->arena, &results, ct_zero(&im->b, &ct_i1));
      CT_PUSH(im->arena, &results, ct_zero(&im->b, &ct_ptr));
    }
    ct_build(&im->b, CT_OP_RETURN, results.len, results.items);
  } else if (LLVMIsAResumeInst(end) && f->returns_exceptions) {
    ct_return_exception(&im->b, ct_imported_scalar(im, LLVMGetOperand(end, 0)));
  } else {
    if (LLVMIsAResumeInst(end))
      ct_fail(&im->b, ct_located(im->module->arena, im->b.loc, "error",
                                 "an exception left a differentiated function; catch it inside"));
    else if (!LLVMIsAUnreachableInst(end)) im->obstacle = "has assembly that jumps";
    ct_build(&im->b, CT_OP_UNREACHABLE, 0, NULL);
  }
}

static ct_block *add_block_after(ct_block *block) {
  ct_block *fresh = ct_new_block(block->func);
  fresh->next = block->next;
  return block->next = fresh;
}

static ct_value_vec import_unwinding_call(ct_importer *im, LLVMValueRef call) {
  im->catches = true;
  ct_value_vec results = ct_import_call(im, call);
  im->catches = false;
  results.len -= 3;
  ct_value **outcome = results.items + results.len;
  if (ct_is_int(outcome[0], 0)) return results;
  ct_op *fork = ct_build(&im->b, CT_OP_COND_BR, 1, outcome);
  im->b.block = fork->targets[0] = add_block_after(im->b.block);
  ct_return_exception(&im->b, outcome[1]);
  im->b.block = fork->targets[1] = add_block_after(im->b.block);
  return results;
}

static const ct_loc *location_of(ct_importer *im, LLVMValueRef instruction) {
  LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction);
  const ct_loc *loc = place ? ct_map_get(&im->locations, (uintptr_t)place) : im->b.loc;
  if (loc || !place) return loc;
  loc = ct_llvm_location(im->module->arena, instruction);
  ct_map_put(im->arena, &im->locations, (uintptr_t)place, (void *)loc);
  return loc;
}

static void import_block(const body *f, visit v) {
  ct_importer *im = f->im;
  im->b.block = v.block;
  im->may_return = ct_map_get(&f->returning, (uintptr_t)v.from);
  CT_EACH_LLVM_INSTRUCTION(i, v.from) {
    if (im->obstacle) return;
    if (LLVMIsAPHINode(i) || LLVMIsALandingPadInst(i)) continue;
    im->b.loc = location_of(im, i);
    if (!LLVMGetNextInstruction(i)) import_end(f, v.from, i);
    else if (f->returns_exceptions && ct_unwinds_out(i))
      define(im, i, import_unwinding_call(im, i));
    else define(im, i, ct_mark_rounding(im, i, ct_import_instruction(im, i)));
  }
}

// The caller passes the address of its own object, so the copy is made here.
static ct_value *copy_by_value(ct_importer *im, LLVMValueRef function, unsigned i,
                               ct_value *address) {
  LLVMAttributeRef byval = LLVMGetEnumAttributeAtIndex(function, i + 1, ct_attribute_kind("byval"));
  if (!byval) return address;
  LLVMAttributeRef aligned =
      LLVMGetEnumAttributeAtIndex(function, i + 1, ct_attribute_kind("align"));
  unsigned align = aligned ? (unsigned)LLVMGetEnumAttributeValue(aligned) : 1;
  ct_value *bytes =
      ct_index(&im->b, (int64_t)LLVMABISizeOfType(im->layout, LLVMGetTypeAttributeValue(byval)));
  ct_value *copy = ct_reserve(&im->b, CT_OP_ALLOCA, bytes, align);
  ct_build(&im->b, CT_OP_MEMCPY, CT_VALUES(copy, address, bytes))->align = align < 8 ? align : 8;
  return copy;
}

static void import_parameters(ct_importer *im, LLVMValueRef function) {
  ct_value **args = im->b.block->args.items;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMValueRef param = LLVMGetParam(function, i);
    size_t count = ct_leaves_in(im, LLVMTypeOf(param)).len;
    define(im, param,
           count == 1 ? ct_one_value(im, copy_by_value(im, function, i, *args))
                      : (ct_value_vec){args, count, count});
    args += count;
  }
  im->further_arguments = LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) ? *args : NULL;
}

static ct_status import_body(ct_importer *im, ct_func *func, LLVMValueRef function) {
  body f = {.im = im,
            .func = func,
            .returns_exceptions = ct_map_get(&im->unwinding_forms, (uintptr_t)function) == func};
  f.returning =
      ct_returning_blocks(im->arena, function, f.returns_exceptions ? ct_unwinds_out : NULL);
  im->values = (ct_map){0};
  im->obstacle = NULL;
  im->b = (ct_builder){.block = ct_add_body(func), .loc = func->loc};
  import_parameters(im, function);
  order_blocks(&f, function);
  for (size_t i = f.postorder.len; i-- > 0;) {
    if (i) f.postorder.items[i].block->next = f.postorder.items[i - 1].block;
    import_block(&f, f.postorder.items[i]);
  }
  if (!im->obstacle) return CT_OK;
  func->body = NULL;
  func->advice = ct_format(im->module->arena,
                           "It %s, which cotan cannot follow; rewrite that part.", im->obstacle);
  if (func->origin && !ct_map_get(&im->roots, (uintptr_t)func)) return CT_OK;
  return ct_error(im->module->diag, im->b.loc, "cannot differentiate this function. %s",
                  func->advice);
}

static void declare_stub(ct_importer *im, const ct_llvm_request *request) {
  ct_func *stub = ct_symbol_for(im, request->stub);
  stub->origin = NULL;
  stub->is_public = true;
  stub->loc = request->loc;
}

static void define_stub(ct_importer *im, const ct_llvm_request *request) {
  ct_func *stub = ct_symbol_for(im, request->stub);
  ct_builder b = {.block = ct_add_body(stub), .loc = request->loc};
  ct_op *op = ct_build(&b, CT_OP_DERIVATIVE, b.block->args.len, b.block->args.items);
  ct_request *asked = CT_NEW(im->module->arena, ct_request);
  *asked = request->request;
  op->request = asked;
  op->symbol = ct_function_for(im, request->root);
  if (request->display) op->symbol->display = request->display;
  ct_map_put(im->arena, &im->roots, (uintptr_t)op->symbol, op);
  CT_EACH(i, stub->results) ct_add_result(op, stub->results.items[i]);
  ct_build(&b, CT_OP_RETURN, op->results.len, op->results.items);
  b.before = op;
  size_t position = 0, global = 0;
  for (const char *a = asked->arguments; *a; position += strchr("dg", *a++) ? 1 + asked->width : 1)
    if (*a == 'g')
      op->operands.items[position] =
          ct_address(&b, ct_symbol_for(im, request->globals.items[global++]));
}

ct_status ct_import_llvm(const ct_llvm_job *job, ct_module *module) {
  ct_importer im = {.job = job,
                    .module = module,
                    .arena = ct_arena_create(),
                    .layout = LLVMGetModuleDataLayout(job->work)};
  CT_EACH(i, job->wishes.requests) declare_stub(&im, &job->wishes.requests.items[i]);
  CT_EACH(i, job->wishes.requests) define_stub(&im, &job->wishes.requests.items[i]);
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (job->is_nested && ct_is_differentiable_runtime(f)) ct_function_for(&im, f);
  }
  ct_status status = CT_OK;
  CT_EACH(i, im.pending) {
    ct_func *func = im.pending.items[i];
    if (import_body(&im, func, ct_map_get(&im.queued, (uintptr_t)func)) != CT_OK)
      status = CT_FAILED;
  }
  ct_arena_destroy(im.arena);
  return status;
}
