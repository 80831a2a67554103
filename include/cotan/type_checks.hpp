// type_checks.hpp: the C++ side of cotan.h's type checks. Nothing here is for use outside it.
// The functions are never defined. The checks only ask for their return types.
// Template parameters end in an underscore, since programs define macros such as T and N.
#ifndef COTAN_TYPE_CHECKS_HPP
#define COTAN_TYPE_CHECKS_HPP

extern "C++" {
#include <type_traits>

namespace cotan_ {

template <bool condition>
using holds = std::integral_constant<bool, condition>;

template <class T_>
T_ *decay(T_ *);

template <class T_>
std::true_type same_target(const volatile T_ *, const volatile T_ *);
std::false_type same_target(...);

template <class R_, class... A_, class T_>
std::is_same<const R_, const T_> fits_result(R_ (*)(A_...), T_ *);
template <class F_>
std::true_type fits_result(F_, decltype(nullptr));
template <class F_>
std::true_type fits_result(F_, decltype(__null));

template <class... T_>
struct list {};

// A parameter as rules see it: a reference is a pointer, and const makes no difference.
template <class T_>
using is_address = holds<std::is_pointer<T_>::value || std::is_reference<T_>::value>;
template <class T_>
using target = typename std::remove_reference<typename std::remove_pointer<T_>::type>::type;
template <class T_>
using plain = typename std::conditional<is_address<T_>::value,
                                        typename std::remove_cv<target<T_>>::type *, T_>::type;

// The parameters with a shadow after each pointer, and in forward mode after each float too.
template <bool forward, class Done, class... A_>
struct with_shadows {
  using type = Done;
};
template <bool forward, class... Done, class T_, class... A_>
struct with_shadows<forward, list<Done...>, T_, A_...>
    : with_shadows<forward,
                   typename std::conditional<
                       is_address<T_>::value || (forward && std::is_floating_point<T_>::value),
                       list<Done..., plain<T_>, plain<T_>>, list<Done..., T_>>::type,
                   A_...> {};

// Whether a rule's parameters `B_` are those of `Wanted`, and then those of `Last`.
template <class Wanted, class Last, class... B_>
struct takes;
template <class... Wanted, class... Last, class... B_>
struct takes<list<Wanted...>, list<Last...>, B_...>
    : std::is_same<list<Wanted..., Last...>, list<plain<B_>...>> {};

// Whether a reverse rule may return `S_`: nothing, the one float parameter's type, or a struct.
template <class S_, bool seen_float, class... A_>
struct holds_adjoints : holds<seen_float != std::is_void<S_>::value> {};
template <class S_, bool seen_float, class T_, class... A_>
struct holds_adjoints<S_, seen_float, T_, A_...>
    : holds<std::is_floating_point<T_>::value
                ? (std::is_class<S_>::value || (!seen_float && std::is_same<S_, T_>::value)) &&
                      holds_adjoints<S_, true, A_...>::value
                : holds_adjoints<S_, seen_float, A_...>::value> {};

template <class R_, class... A_>
struct rules_for {
  using forward = typename with_shadows<true, list<>, A_...>::type;
  using reverse = typename with_shadows<false, list<>, A_...>::type;
  static constexpr bool seeded = std::is_floating_point<R_>::value;
  using seed = typename std::conditional<seeded, list<R_>, list<>>::type;
  using seed_and_tape = typename std::conditional<seeded, list<R_, void *>, list<void *>>::type;

  template <class S_, class... B_>
  static holds<takes<forward, list<>, B_...>::value &&
               (!seeded || std::is_same<S_, R_>::value || std::is_class<S_>::value)>
      fits_forward(S_ (*)(B_...));

  template <class S_, class... B_>
  static holds<takes<reverse, list<>, B_...>::value &&
               (std::is_void<S_>::value || std::is_pointer<S_>::value || std::is_class<S_>::value)>
      fits_augmented(S_ (*)(B_...));
  static std::true_type fits_augmented(decltype(nullptr));

  template <class S_, class... B_>
  static holds<(takes<reverse, seed, B_...>::value ||
                takes<reverse, seed_and_tape, B_...>::value) &&
               holds_adjoints<S_, false, A_...>::value>
      fits_reverse(S_ (*)(B_...));
};

// Whether a struct or a complex number takes a shadow depends on its fields, which the link sees.
struct unchecked_rules {
  static std::true_type fits_forward(...);
  static std::true_type fits_augmented(...);
  static std::true_type fits_reverse(...);
};

template <class T_>
using is_simple =
    holds<std::is_scalar<T_>::value || std::is_reference<T_>::value || std::is_void<T_>::value>;
template <class... T_>
using are_simple =
    std::is_same<list<holds<true>, is_simple<T_>...>, list<is_simple<T_>..., holds<true>>>;

template <class R_, class... A_>
typename std::conditional<are_simple<R_, A_...>::value, rules_for<R_, A_...>, unchecked_rules>::type
    rules_of(R_ (*)(A_...));

}  // namespace cotan_
}

#define COTAN_RULE_FITS_(f, kind, rule) decltype(cotan_::rules_of(f).fits_##kind(rule))::value
#define COTAN_CHECK_FORWARD_RULE_(f, rule) \
  static_assert(COTAN_RULE_FITS_(f, forward, rule), "the forward rule does not fit the function");
#define COTAN_CHECK_REVERSE_RULE_(f, first, second)              \
  static_assert(COTAN_RULE_FITS_(f, augmented, first),           \
                "the augmented rule does not fit the function"); \
  static_assert(COTAN_RULE_FITS_(f, reverse, second),            \
                "the reverse rule does not fit the "             \
                "function");

#endif
