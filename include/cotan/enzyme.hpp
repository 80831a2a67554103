// enzyme.hpp: enzyme::autodiff, for programs that include <enzyme/enzyme>. See docs/enzyme.md.
// A request must show its function and its markers as plain operands of one call. So all that leads
// to that call is inlined, and the arguments are rewritten one by one, from the front to the back.
#ifndef COTAN_ENZYME_HPP
#define COTAN_ENZYME_HPP

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;
extern int enzyme_const_return, enzyme_active_return, enzyme_dup_return;
extern int enzyme_primal_return, enzyme_noret;

template <class Result, class... Operands>
Result __enzyme_autodiff(Operands...);
template <class Result, class... Operands>
Result __enzyme_fwddiff(Operands...);

#define COTAN_INLINED_ inline __attribute__((always_inline))

namespace enzyme {

using std::get;
using std::tuple;

struct nodiff {};  // stands where an argument has no adjoint

template <bool with_primal = false>
struct ReverseMode {};
struct ForwardMode {};
using Reverse = ReverseMode<false>;
using ReverseWithPrimal = ReverseMode<true>;
using Forward = ForwardMode;

template <class T_>
struct Const {
  Const(T_ x) : value(std::forward<T_>(x)) {}
  T_ value;
};

template <class T_>
struct Active {
  Active(T_ x) : value(std::forward<T_>(x)) {}
  T_ value;
};

template <class T_>
struct Duplicated {
  Duplicated(T_ x, T_ dx) : value(std::forward<T_>(x)), shadow(std::forward<T_>(dx)) {}
  T_ value, shadow;
};

template <class T_>
struct DuplicatedNoNeed {
  DuplicatedNoNeed(T_ x, T_ dx) : value(std::forward<T_>(x)), shadow(std::forward<T_>(dx)) {}
  T_ value, shadow;
};

}  // namespace enzyme

namespace cotan_ {

// What a request returns: its numbers in order, and nothing else. `void` is left out.
template <class... T_>
struct fields {};
template <class T_, class... Rest>
struct fields<T_, Rest...> {
  T_ first;
  [[no_unique_address]] fields<Rest...> rest;
};
template <class... Rest>
struct fields<void, Rest...> {
  [[no_unique_address]] fields<Rest...> rest;
};

template <class Mark>
struct mark_traits {
  using adjoint = void;
};
template <class T_>
struct mark_traits<enzyme::Active<T_>> {
  using adjoint = T_;
};

template <class Mark, template <class> class Kind>
constexpr bool is_kind = false;
template <class T_, template <class> class Kind>
constexpr bool is_kind<Kind<T_>, Kind> = true;

template <class T_>
using unless_void = std::conditional_t<std::is_void_v<T_>, enzyme::nodiff, T_>;

template <std::size_t index, class T_, class... Rest>
auto field(const fields<T_, Rest...> &all) {
  if constexpr (index > 0) return field<index - 1>(all.rest);
  else if constexpr (std::is_void_v<T_>) return enzyme::nodiff{};
  else return all.first;
}

template <class... T_, std::size_t... index>
std::tuple<unless_void<T_>...> as_tuple(const fields<T_...> &all, std::index_sequence<index...>) {
  return {field<index>(all)...};
}

// A reference goes to the request as an address. An address loses its type, since a template that
// has no definition cannot be given a local one.
template <class T_>
COTAN_INLINED_ auto operand(const std::remove_reference_t<T_> &x) {
  if constexpr (std::is_reference_v<T_>)
    return static_cast<const volatile void *>(std::addressof(x));
  else if constexpr (std::is_convertible_v<T_, const volatile void *> && std::is_pointer_v<T_>)
    return static_cast<const volatile void *>(x);
  else return x;
}

// The first `left` operands are marks that are still to be rewritten.
template <class Mode, class Result, std::size_t left, class Mark, class... Rest>
COTAN_INLINED_ Result request(void *f, const Mark &mark, const Rest &...rest) {
  if constexpr (left == 0) {
    if constexpr (std::is_same_v<Mode, enzyme::Forward>)
      return __enzyme_fwddiff<Result>(f, mark, rest...);
    else return __enzyme_autodiff<Result>(f, mark, rest...);
  } else {
    using T_ = decltype(Mark::value);
    if constexpr (is_kind<Mark, enzyme::Const> || is_kind<Mark, enzyme::Active>) {
      int *marker = is_kind<Mark, enzyme::Const> ? &enzyme_const : &enzyme_out;
      return request<Mode, Result, left - 1>(f, rest..., marker, operand<T_>(mark.value));
    } else {
      int *marker = is_kind<Mark, enzyme::Duplicated> ? &enzyme_dup : &enzyme_dupnoneed;
      return request<Mode, Result, left - 1>(f, rest..., marker, operand<T_>(mark.value),
                                             operand<T_>(mark.shadow));
    }
  }
}

template <class Returned, class R_, class... Marks>
COTAN_INLINED_ auto forward_request(void *f, const Marks &...marks) {
  constexpr bool has_result = !std::is_void_v<R_>;
  constexpr bool has_value = has_result && !is_kind<Returned, enzyme::DuplicatedNoNeed>;
  constexpr bool has_tangent = has_result && !is_kind<Returned, enzyme::Const>;
  using result = std::conditional_t<has_value && has_tangent, fields<R_, R_>,
                                    std::conditional_t<has_result, fields<R_>, fields<>>>;
  const result all = request<enzyme::Forward, result, sizeof...(Marks)>(
      f, marks..., has_value ? &enzyme_primal_return : &enzyme_noret,
      has_tangent ? &enzyme_dup_return : &enzyme_const_return);
  return as_tuple(all, std::make_index_sequence<has_value + has_tangent>{});
}

template <bool with_primal, class Returned, class R_, class... Marks>
COTAN_INLINED_ auto reverse_request(void *f, const Marks &...marks) {
  using result =
      fields<std::conditional_t<with_primal, R_, void>, typename mark_traits<Marks>::adjoint...>;
  const result all = request<enzyme::Reverse, result, sizeof...(Marks)>(
      f, marks..., with_primal ? &enzyme_primal_return : &enzyme_noret,
      is_kind<Returned, enzyme::Const> ? &enzyme_const_return : &enzyme_active_return);
  auto adjoints = as_tuple(all.rest, std::index_sequence_for<Marks...>{});
  if constexpr (with_primal) return std::make_tuple(adjoints, field<0>(all));
  else return std::make_tuple(adjoints);
}

template <class R_, class... Parameters>
R_ result_of(R_ (*)(Parameters...));

template <class Mode, class R_>
using default_activity = std::conditional_t<
    std::is_same_v<Mode, enzyme::Forward>,
    std::conditional_t<std::is_integral_v<R_>, enzyme::Const<R_>, enzyme::DuplicatedNoNeed<R_>>,
    std::conditional_t<std::is_floating_point_v<R_>, enzyme::Active<R_>, enzyme::Const<R_>>>;

}  // namespace cotan_

namespace enzyme {

// `f` is a function or a lambda without captures. `Returned` is the activity of its result.
template <class Mode, class Returned = void, class F_, class... Marks>
COTAN_INLINED_ auto autodiff(F_ &&f, const Marks &...marks) {
  using R_ = decltype(cotan_::result_of(+f));
  using activity =
      std::conditional_t<std::is_void_v<Returned>, cotan_::default_activity<Mode, R_>, Returned>;
  void *address = reinterpret_cast<void *>(+f);
  if constexpr (std::is_same_v<Mode, Forward>)
    return cotan_::forward_request<activity, R_>(address, marks...);
  else
    return cotan_::reverse_request<std::is_same_v<Mode, ReverseWithPrimal>, activity, R_>(address,
                                                                                          marks...);
}

}  // namespace enzyme

#endif
