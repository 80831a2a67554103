// records.c: a software pipeline as its stages, and a kernel's registers against its occupancy.
#include "gpu/records.h"

#include <string.h>

#include "base/journal.h"
#include "gpu/pressure.h"

enum { MOST_SAMPLES = 200 };

// ---- Pipelines ----

static bool touches(const ct_step *step, bool is_shared, bool writes) {
  CT_EACH(i, step->accesses) {
    const ct_access *a = &step->accesses.items[i];
    if ((a->buffer != NULL) == is_shared && a->writes == writes) return true;
  }
  return false;
}

static const char *work_of(const ct_step *step) {
  if (step->op->code == CT_OP_BARRIER) return "barrier";
  if (step->op->code == CT_OP_WAIT) return "wait";
  if (step->op->code == CT_OP_COMMIT) return "commit";
  if (step->has_copies) return "async copy";
  if (ct_holds(step->op, CT_OP_MMA)) return "mma";
  if (touches(step, true, true)) return "shared store";
  if (touches(step, false, true)) return "global store";
  if (touches(step, false, false)) return "global load";
  return touches(step, true, false) && !step->op->regions[0] ? "shared load" : "arithmetic";
}

static bool stays(const ct_plan *p, const ct_step *step) {
  return step->op->code != CT_OP_BARRIER ||
         p->keeps_barrier[(p->last_stage * p->barriers) + step->gap];
}

// Neighbours of one stage that do the same work are one run.
static json_t *round_of(const ct_plan *p) {
  json_t *runs = json_array(), *count = NULL;
  const ct_step *last = NULL;
  CT_EACH(i, p->round) {
    const ct_step *step = p->round.items[i];
    if (!stays(p, step)) continue;
    if (!last || last->stage != step->stage || strcmp(work_of(last), work_of(step)) != 0) {
      count = json_integer(0);
      json_array_append_new(runs, json_pack("{s:i,s:s,s:o}", "stage", (int)step->stage, "work",
                                            work_of(step), "ops", count));
    }
    json_integer_set(count, json_integer_value(count) + 1);
    last = step;
  }
  return runs;
}

static json_t *buffers_of(const ct_plan *p) {
  json_t *buffers = json_array();
  CT_EACH(i, p->buffers) {
    const ct_buffer_plan *buffer = &p->buffers.items[i];
    json_array_append_new(buffers, json_pack("{s:I,s:i}", "bytes", (json_int_t)buffer->op->imm,
                                             "slots", (int)buffer->slots));
  }
  return buffers;
}

void ct_record_pipeline(const ct_plan *p, const char *schedule) {
  ct_diag *diag = ct_module_of(p->loop)->diag;
  if (!diag->journal) return;
  ct_record(diag, "pipeline", p->loop->loc, "{s:o,s:s,s:i,s:s,s:o,s:o}", "kernel",
            ct_json_text(p->loop->block->func->name), "schedule", schedule, "depth",
            (int)p->last_stage + 1, "epilogue", p->is_predicated ? "predicated" : "peeled", "round",
            round_of(p), "shared_buffers", buffers_of(p));
}

void ct_record_unpipelined(const ct_op *loop, const char *reason) {
  ct_diag *diag = ct_module_of(loop)->diag;
  if (diag->journal)
    ct_record(diag, "pipeline", loop->loc, "{s:o,s:o}", "kernel",
              ct_json_text(loop->block->func->name), "refused", ct_json_text(reason));
}

// ---- Registers ----

// Each sample is the peak of its stretch of the kernel.
static json_t *pressure_of(const ct_liveness *l) {
  json_t *samples = json_array();
  size_t length = l->points.len, count = length < MOST_SAMPLES ? length : MOST_SAMPLES;
  for (size_t i = 0; i < count; i++) {
    const ct_point *peak = ct_peak(l, (unsigned)(i * length / count),
                                   (unsigned)(((i + 1) * length / count) - 1), CT_VECTOR);
    json_array_append_new(samples, json_integer(ct_in_file(peak->pressure, CT_VECTOR)));
  }
  return samples;
}

static json_t *measure(const ct_gpu_binary *binary, unsigned value) {
  return binary->is_measured ? json_integer(value) : json_null();
}

static json_t *version_of(const ct_gpu *gpu, const ct_func *kernel, const ct_gpu_binary *binary) {
  ct_arena *arena = ct_arena_create();
  ct_liveness l = ct_find_liveness(arena, gpu, kernel);
  json_t *version = json_pack("{s:o,s:o,s:o,s:I,s:o}", "registers",
                              measure(binary, ct_thread_registers(gpu, binary->usage.registers)),
                              "spilled_bytes", measure(binary, ct_spilled_bytes(binary)),
                              "occupancy", measure(binary, binary->occupancy), "ops",
                              (json_int_t)l.points.len, "pressure", pressure_of(&l));
  ct_arena_destroy(arena);
  return version;
}

// For each occupancy that the kernel's blocks can have, the most registers that still give it.
static json_t *steps_of(const ct_gpu *gpu, ct_gpu_usage usage) {
  json_t *steps = json_array();
  unsigned last = 0;
  for (unsigned waves = ct_best_occupancy(gpu, usage); waves; waves--) {
    unsigned registers = ct_register_budget(gpu, usage, waves);
    if (registers <= last) continue;
    json_array_append_new(
        steps, json_pack("{s:i,s:i}", "registers", (int)registers, "occupancy", (int)waves));
    last = registers;
  }
  return steps;
}

static json_t *lines_of(const char *text) {
  json_t *lines = json_array();
  for (; *(text += strspn(text, "\n ")); text += strcspn(text, "\n"))
    json_array_append_new(lines, ct_json_part(text, strcspn(text, "\n")));
  return lines;
}

void ct_record_registers(const ct_gpu *gpu, const ct_func *original, const ct_gpu_binary *first,
                         const ct_func *best, const ct_gpu_binary *shipped, const char *trials) {
  ct_diag *diag = original->module->diag;
  if (!diag->journal) return;
  ct_record(diag, "registers", original->loc, "{s:o,s:i,s:i,s:o,s:o,s:o,s:o}", "name",
            ct_json_text(original->name), "threads", (int)shipped->usage.threads, "shared_bytes",
            (int)shipped->usage.shared_bytes, "occupancy_steps", steps_of(gpu, shipped->usage),
            "shipped", version_of(gpu, best, shipped), "original",
            best == original ? json_null() : version_of(gpu, original, first), "trials",
            lines_of(trials));
}
