// The loaders' own declarations, against the vendors' headers. An address on the device is a
// pointer in one header and an integer in the other, and both are passed alike.
// REQUIRES: cuda-headers, hip-headers
// RUN: clang++ -std=c++17 -fsyntax-only %cuda_include %s
// RUN: clang++ -std=c++17 -fsyntax-only -D__HIP_PLATFORM_AMD__ %s
#include <type_traits>

#include "../../runtime/library/drivers.h"

namespace {

template <class A, class B>
constexpr bool is_passed_alike = sizeof(A) == sizeof(B) && !std::is_floating_point_v<A> &&
                                 !std::is_class_v<A> && !std::is_class_v<B>;

template <class Ours, class... Given, class Theirs, class... Taken>
constexpr bool agree(Ours (* /*ours*/)(Given...), Theirs (* /*theirs*/)(Taken...)) {
  return is_passed_alike<Ours, Theirs> && (is_passed_alike<Given, Taken> && ...);
}

}  // namespace

#define CHECK_CALL(ours, theirs, ...) \
  static_assert(agree(decltype(cotan_driver::ours){}, theirs), #theirs);
#define CHECK_NUMBER(ours, theirs, ...) static_assert(int{COTAN_##ours} == int{theirs}, #theirs);

#if defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
// C++ also has a template of this name.
#define hipMalloc static_cast<hipError_t (*)(void **, size_t)>(hipMalloc)
#define COMMON_CALL(ours, cuda, hip, ...) CHECK_CALL(ours, hip, )
#define COMMON_NUMBER(ours, cuda, hip, ...) CHECK_NUMBER(ours, hip, )
COTAN_COMMON_CALLS(COMMON_CALL)
COTAN_COMMON_NUMBERS(COMMON_NUMBER)
COTAN_HIP_CALLS(CHECK_CALL)
COTAN_HIP_NUMBERS(CHECK_NUMBER)
static_assert(int{hipMemoryTypeHost} == (HIP_VERSION >= COTAN_HIP_RENUMBERED ? 1 : 0));
#elif __has_include(<cuda.h>)
#include <cuda.h>
#define COMMON_CALL(ours, cuda, ...) CHECK_CALL(ours, cuda, )
#define COMMON_NUMBER(ours, cuda, ...) CHECK_NUMBER(ours, cuda, )
COTAN_COMMON_CALLS(COMMON_CALL)
COTAN_COMMON_NUMBERS(COMMON_NUMBER)
COTAN_CUDA_CALLS(CHECK_CALL)
COTAN_CUDA_NUMBERS(CHECK_NUMBER)
#endif
