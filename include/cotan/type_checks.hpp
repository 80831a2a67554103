// type_checks.hpp: the C++ side of cotan.h's type checks. Nothing here is for use outside it.
// The functions are never defined. The checks only ask for their return types.
#ifndef COTAN_TYPE_CHECKS_HPP
#define COTAN_TYPE_CHECKS_HPP

extern "C++" {
#include <type_traits>

namespace cotan_ {

template <bool condition>
using holds = std::integral_constant<bool, condition>;

template <class T>
T *decay(T *);

template <class T>
std::true_type same_target(const volatile T *, const volatile T *);
std::false_type same_target(...);

template <class R, class... A, class T>
std::is_same<const R, const T> fits_result(R (*)(A...), T *);
template <class F>
std::true_type fits_result(F, decltype(nullptr));
template <class F>
std::true_type fits_result(F, decltype(__null));

template <class... T>
struct list {};

// A parameter as rules see it: a reference is a pointer, and const makes no difference.
template <class T>
using is_address = holds<std::is_pointer<T>::value || std::is_reference<T>::value>;
template <class T>
using target = typename std::remove_reference<typename std::remove_pointer<T>::type>::type;
template <class T>
using plain = typename std::conditional<is_address<T>::value,
                                        typename std::remove_cv<target<T>>::type *, T>::type;

// The parameters with a shadow after each pointer, and in forward mode after each float too.
template <bool forward, class Done, class... A>
struct with_shadows {
  using type = Done;
};
template <bool forward, class... Done, class T, class... A>
struct with_shadows<forward, list<Done...>, T, A...>
    : with_shadows<forward,
                   typename std::conditional<
                       is_address<T>::value || (forward && std::is_floating_point<T>::value),
                       list<Done..., plain<T>, plain<T>>, list<Done..., T>>::type,
                   A...> {};

// Whether a rule's parameters `B` are those of `Wanted`, and then those of `Last`.
template <class Wanted, class Last, class... B>
struct takes;
template <class... Wanted, class... Last, class... B>
struct takes<list<Wanted...>, list<Last...>, B...>
    : std::is_same<list<Wanted..., Last...>, list<plain<B>...>> {};

// Whether a reverse rule may return `S`: nothing, the one float parameter's type, or a struct.
template <class S, bool seen_float, class... A>
struct holds_adjoints : holds<seen_float != std::is_void<S>::value> {};
template <class S, bool seen_float, class T, class... A>
struct holds_adjoints<S, seen_float, T, A...>
    : holds<std::is_floating_point<T>::value
                ? (std::is_class<S>::value || (!seen_float && std::is_same<S, T>::value)) &&
                      holds_adjoints<S, true, A...>::value
                : holds_adjoints<S, seen_float, A...>::value> {};

template <class R, class... A>
struct rules_for {
  using forward = typename with_shadows<true, list<>, A...>::type;
  using reverse = typename with_shadows<false, list<>, A...>::type;
  static constexpr bool seeded = std::is_floating_point<R>::value;
  using seed = typename std::conditional<seeded, list<R>, list<>>::type;
  using seed_and_tape = typename std::conditional<seeded, list<R, void *>, list<void *>>::type;

  template <class S, class... B>
  static holds<takes<forward, list<>, B...>::value &&
               (!seeded || std::is_same<S, R>::value || std::is_class<S>::value)>
      fits_forward(S (*)(B...));

  template <class S, class... B>
  static holds<takes<reverse, list<>, B...>::value &&
               (std::is_void<S>::value || std::is_pointer<S>::value || std::is_class<S>::value)>
      fits_augmented(S (*)(B...));
  static std::true_type fits_augmented(decltype(nullptr));

  template <class S, class... B>
  static holds<(takes<reverse, seed, B...>::value || takes<reverse, seed_and_tape, B...>::value) &&
               holds_adjoints<S, false, A...>::value>
      fits_reverse(S (*)(B...));
};

// Whether a struct or a complex number takes a shadow depends on its fields, which the link sees.
struct unchecked_rules {
  static std::true_type fits_forward(...);
  static std::true_type fits_augmented(...);
  static std::true_type fits_reverse(...);
};

template <class T>
using is_simple =
    holds<std::is_scalar<T>::value || std::is_reference<T>::value || std::is_void<T>::value>;
template <class... T>
using are_simple =
    std::is_same<list<holds<true>, is_simple<T>...>, list<is_simple<T>..., holds<true>>>;

template <class R, class... A>
typename std::conditional<are_simple<R, A...>::value, rules_for<R, A...>, unchecked_rules>::type
    rules_of(R (*)(A...));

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
