// operations.inc: what each instruction computes in one lane, from its sources a, b, c and e.
// A row's name is its mnemonic, with the bit types spelled as unsigned. The decoder builds what is
// not here from several rows: packed types, most conversions, .ftz, .sat and carries.
#define OP1(name, D, A, value) OPERATION(name, D, A, none, none, none, value)
#define OP2(name, D, A, B, value) OPERATION(name, D, A, B, none, none, value)
#define OP3(name, D, A, B, C, value) OPERATION(name, D, A, B, C, none, value)
#define UNARY(name, T, value) OP1(name##_##T, T, T, value)
#define BINARY(name, T, value) OP2(name##_##T, T, T, T, value)
#define TERNARY(name, T, value) OP3(name##_##T, T, T, T, T, value)
#define COMPARE(name, T, value) OP2(setp_##name##_##T, pred, T, T, value)

#define ORDERED(T)                                                            \
  COMPARE(eq, T, a == b) COMPARE(lt, T, a < b) COMPARE(le, T, a <= b)         \
  COMPARE(ne, T, a < b || a > b) COMPARE(gt, T, a > b) COMPARE(ge, T, a >= b)

#define INTEGER(T, BITS, Double)                                                  \
  ORDERED(T)                                                                      \
  BINARY(add, T, a + b) BINARY(sub, T, a - b)                                     \
  BINARY(mul_lo, T, a * b) BINARY(mul_hi, T, (Double)a * b >> BITS)               \
  TERNARY(mad_lo, T, a * b + c) TERNARY(mad_hi, T, ((Double)a * b >> BITS) + c)   \
  TERNARY(sad, T, c + (a < b ? b - a : a - b))                                    \
  BINARY(min, T, a < b ? a : b) BINARY(max, T, a > b ? a : b)

// Division by zero gives a value that the hardware leaves open.
#define UNSIGNED(T, BITS, Double)                                                 \
  INTEGER(T, BITS, Double)                                                        \
  BINARY(div, T, b ? a / b : (value_##T)-1) BINARY(rem, T, b ? a % b : a)         \
  BINARY(and, T, a & b) BINARY(or, T, a | b) BINARY(xor, T, a ^ b)                \
  UNARY(not, T, ~a) UNARY(cnot, T, !a)                                            \
  OP2(shl_##T, T, T, u32, b < BITS ? a << b : 0)                                  \
  OP2(shr_##T, T, T, u32, b < BITS ? a >> b : 0)
#define SIGNED(T, BITS, Double)                                                   \
  INTEGER(T, BITS, Double)                                                        \
  BINARY(div, T, b == -1 ? -a : b ? a / b : -1)                                   \
  BINARY(rem, T, b == -1 ? 0 : b ? a % b : a)                                     \
  UNARY(neg, T, -a) UNARY(abs, T, a < 0 ? -a : a)                                 \
  OP2(shr_##T, T, T, u32, a >> (b < BITS ? b : BITS - 1))
UNSIGNED(u16, 16, uint32_t)
UNSIGNED(u32, 32, uint64_t)
UNSIGNED(u64, 64, unsigned __int128)
SIGNED(s16, 16, int32_t)
SIGNED(s32, 32, int64_t)
SIGNED(s64, 64, __int128)

#define WIDENING(T, D)                                  \
  OP2(mul_wide_##T, D, T, T, (value_##D)a * b)          \
  OP3(mad_wide_##T, D, T, T, D, (value_##D)a * b + c)
WIDENING(u16, u32) WIDENING(s16, s32) WIDENING(u32, u64) WIDENING(s32, s64)

#define BIT_FIELDS(U, S, BITS)                                                            \
  OP1(popc_##U, u32, U, __builtin_popcountll(a))                                          \
  OP1(clz_##U, u32, U, BITS - 1 - highest_bit(a))                                         \
  OP1(bfind_##U, u32, U, highest_bit(a))                                                  \
  OP1(bfind_##S, u32, S, highest_bit(a < 0 ? ~a : a))                                     \
  OP1(bfind_shiftamt_##U, u32, U, a ? BITS - 1 - highest_bit(a) : -1)                     \
  UNARY(brev, U, __builtin_bitreverse##BITS(a))                                           \
  OP3(bfe_##U, U, U, u32, u32, field_of(a, b, c))                                         \
  OP3(bfe_##S, S, S, u32, u32, signed_field_of(a, b, c))                                  \
  OPERATION(bfi_##U, U, U, U, u32, u32, with_field(b, a, c, e))                           \
  OP3(carry_add_##U, U, U, U, U, ((unsigned __int128)a + b + c) >> BITS)                  \
  OP3(carry_sub_##U, U, U, U, U, (unsigned __int128)b + c > a)                            \
  BINARY(exch, U, b) TERNARY(cas, U, a == b ? c : a)
BIT_FIELDS(u32, s32, 32)
BIT_FIELDS(u64, s64, 64)
TERNARY(cas, u16, a == b ? c : a)
BINARY(inc, u32, a >= b ? 0 : a + 1)
BINARY(dec, u32, !a || a > b ? b : a - 1)
BINARY(mul24_lo, u32, (a & 0xffffff) * (b & 0xffffff))
BINARY(mul24_lo, s32, signed_field_of(a, 0, 24) * signed_field_of(b, 0, 24))
TERNARY(prmt, u32, permuted(joined(a, b), c))
TERNARY(shf_l_wrap, u32, joined(a, b) << (c & 31) >> 32)
TERNARY(shf_r_wrap, u32, joined(a, b) >> (c & 31))
TERNARY(shf_l_clamp, u32, joined(a, b) << (c < 32 ? c : 32) >> 32)
TERNARY(shf_r_clamp, u32, joined(a, b) >> (c < 32 ? c : 32))
OPERATION(lop3_u32, u32, u32, u32, u32, u32, looked_up(a, b, c, e))
BINARY(szext_wrap, u32, field_of(a, 0, b & 31))
BINARY(szext_clamp, u32, field_of(a, 0, b < 32 ? b : 32))
OP2(szext_wrap_s32, s32, s32, u32, signed_field_of(a, 0, b & 31))
OP2(szext_clamp_s32, s32, s32, u32, signed_field_of(a, 0, b < 32 ? b : 32))
BINARY(bmsk_wrap, u32, with_field(0, -1, a & 31, b & 31))
BINARY(bmsk_clamp, u32, with_field(0, -1, a < 32 ? a : 32, b < 32 ? b : 32))

BINARY(and, pred, a & b) BINARY(or, pred, a | b) BINARY(xor, pred, a ^ b) UNARY(not, pred, ~a)
UNARY(mov, u32, a) UNARY(mov, u64, a)
OP3(selp_u32, u32, u32, u32, pred, c ? a : b)
OP3(selp_u64, u64, u64, u64, pred, c ? a : b)
OP2(join_u8, u16, u8, u8, a | b << 8)
OP2(join_u16, u32, u16, u16, a | (uint32_t)b << 16)
OP2(join_u32, u64, u32, u32, joined(a, b))
OP1(high_u64, u32, u64, a >> 32)

#define FLOATING(T, suffix, fused)                                                             \
  ORDERED(T)                                                                                   \
  COMPARE(equ, T, !(a < b || a > b)) COMPARE(ltu, T, !(a >= b)) COMPARE(leu, T, !(a > b))      \
  COMPARE(neu, T, a != b) COMPARE(gtu, T, !(a <= b)) COMPARE(geu, T, !(a < b))                 \
  COMPARE(num, T, !isunordered(a, b)) COMPARE(nan, T, isunordered(a, b))                       \
  BINARY(add, T, a + b) BINARY(sub, T, a - b) BINARY(mul, T, a * b) TERNARY(fma, T, fused)     \
  UNARY(neg, T, -a) UNARY(abs, T, fabs##suffix(a))                                             \
  BINARY(min, T, isnan(b) || a < b || (a == b && signbit(a)) ? a : b)                          \
  BINARY(max, T, isnan(b) || a > b || (a == b && signbit(b)) ? a : b)                          \
  BINARY(min_NaN, T, isnan(a) || a < b || (a == b && signbit(a)) ? a : b)                      \
  BINARY(max_NaN, T, isnan(a) || a > b || (a == b && signbit(b)) ? a : b)                      \
  UNARY(sat, T, a > 1 ? 1 : a > 0 ? a : 0) UNARY(relu, T, a < 0 ? 0 : a)
FLOATING(f16, f, to_odd(fma(a, b, c)))
FLOATING(bf16, f, to_odd(fma(a, b, c)))
FLOATING(f32, f, fmaf(a, b, c))
FLOATING(f64, , fma(a, b, c))

// What the hardware approximates is computed as well as libm can.
#define FULL_WIDTH(T, suffix, smallest)                                                 \
  BINARY(div, T, a / b) UNARY(rcp, T, 1 / a) BINARY(copysign, T, copysign##suffix(b, a)) \
  UNARY(sqrt, T, sqrt##suffix(a)) UNARY(rsqrt, T, 1 / sqrt(a))                          \
  UNARY(rni, T, nearbyint##suffix(a)) UNARY(rzi, T, trunc##suffix(a))                   \
  UNARY(rmi, T, floor##suffix(a)) UNARY(rpi, T, ceil##suffix(a))                        \
  UNARY(ftz, T, fabs##suffix(a) < smallest ? copysign##suffix(0, a) : a)                \
  OP1(testp_finite_##T, pred, T, !!isfinite(a)) OP1(testp_infinite_##T, pred, T, !!isinf(a)) \
  OP1(testp_number_##T, pred, T, !isnan(a)) OP1(testp_notanumber_##T, pred, T, !!isnan(a))   \
  OP1(testp_normal_##T, pred, T, a == 0 || isnormal(a))                                 \
  OP1(testp_subnormal_##T, pred, T, a != 0 && fabs##suffix(a) < smallest)
FULL_WIDTH(f32, f, FLT_MIN)
FULL_WIDTH(f64, , DBL_MIN)
UNARY(ftz, f16, fabsf(a) < 0x1p-14F ? copysignf(0, a) : a)
UNARY(ftz, bf16, fabsf(a) < FLT_MIN ? copysignf(0, a) : a)
UNARY(sin, f32, sinf(a)) UNARY(cos, f32, cosf(a)) UNARY(lg2, f32, log2f(a))
UNARY(ex2, f32, exp2f(a)) UNARY(ex2, f16, exp2f(a)) UNARY(ex2, bf16, exp2f(a))
UNARY(tanh, f32, tanhf(a)) UNARY(tanh, f16, tanhf(a)) UNARY(tanh, bf16, tanhf(a))

#define CONVERT(D, A) OP1(cvt_##D##_##A, D, A, a)
#define TO_INTEGERS(A)                                                                     \
  OP1(cvt_s32_##A, s32, A, isnan(a) ? 0 : a >= 0x1p31 ? INT32_MAX : a <= -0x1p31 ? INT32_MIN : (int32_t)a) \
  OP1(cvt_s64_##A, s64, A, isnan(a) ? INT64_MIN : a >= 0x1p63 ? INT64_MAX : a <= -0x1p63 ? INT64_MIN : (int64_t)a) \
  OP1(cvt_u32_##A, u32, A, a >= 0x1p32 ? UINT32_MAX : a > 0 ? (uint32_t)a : 0)             \
  OP1(cvt_u64_##A, u64, A, isnan(a) ? UINT64_C(1) << 63 : a >= 0x1p64 ? UINT64_MAX : a > 0 ? (uint64_t)a : 0)
#define TO_FLOATS(A) CONVERT(f32, A) CONVERT(f64, A)
CONVERT(u32, u8) CONVERT(u32, u16) CONVERT(s32, s8) CONVERT(s32, s16)
CONVERT(u64, u32) CONVERT(s64, s32) CONVERT(u32, u64)
TO_FLOATS(u32) TO_FLOATS(s32) TO_FLOATS(u64) TO_FLOATS(s64) TO_INTEGERS(f32) TO_INTEGERS(f64)
CONVERT(f64, f32) CONVERT(f32, f64)
CONVERT(f32, f16) CONVERT(f32, bf16) CONVERT(f16, f32) CONVERT(bf16, f32)
OP1(odd_f64, f32, f64, to_odd(a))
OP1(rz_bf16, u32, u32, isnan(get_f32(a)) ? 0x7fff : a >> 16)
UNARY(rna_tf32, u32, (isnan(get_f32(a)) ? a | 0x400000 : a + 0x1000) & ~0x1fffU)
UNARY(rn_tf32, u32, (isnan(get_f32(a)) ? a | 0x400000 : a + 0xfff + (a >> 13 & 1)) & ~0x1fffU)
UNARY(rz_tf32, u32, (isnan(get_f32(a)) ? a | 0x400000 : a) & ~0x1fffU)
