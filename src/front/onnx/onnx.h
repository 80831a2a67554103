// onnx.h: the importer of ONNX models. docs/models.md says what it takes.
#ifndef CT_FRONT_ONNX_ONNX_H
#define CT_FRONT_ONNX_ONNX_H

#include "front/source.h"

#ifdef CT_HAS_ONNX
ct_importer_function ct_import_onnx;
#else
static inline ct_status ct_import_onnx(ct_module *module, const ct_source *source, ct_entry *out) {
  (void)out;
  return ct_error(module->diag, NULL,
                  "cannot read '%s': cotan was built without protobuf-c and ONNX's schema",
                  source->path);
}
#endif

#endif
