// threads.h: the pass that hands loops to a library's threads.
#ifndef CT_CPU_THREADS_H
#define CT_CPU_THREADS_H

#include "ir/ir.h"

ct_status ct_outline_threaded(ct_func *func);

#endif
