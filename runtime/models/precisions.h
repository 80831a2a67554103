// precisions.h: include the file named by TEMPLATE for float, double and long double in turn.
// A template sees T (the type), F(name) (name with libm's suffix), LIMIT(name) (from float.h) and
// MODE (the letter that the compiler's support library uses for the type).
#include <float.h>

#include "model.h"

#define T float
#define F(name) name##f
#define LIMIT(name) FLT_##name
#define MODE s
#include TEMPLATE
#undef T
#undef F
#undef LIMIT
#undef MODE

#define T double
#define F(name) name
#define LIMIT(name) DBL_##name
#define MODE d
#include TEMPLATE
#undef T
#undef F
#undef LIMIT
#undef MODE

#define T long double
#define F(name) name##l
#define LIMIT(name) LDBL_##name
#if LDBL_MANT_DIG == 64
#define MODE x
#else
#define MODE t
#endif
#include TEMPLATE
#undef T
#undef F
#undef LIMIT
#undef MODE

#undef TEMPLATE
