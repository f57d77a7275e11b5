// The part of <type_traits> that kernels use, in `std` and in `cuda::std`.

#define PREDICATE(name) \
    template <class T> struct name { static constexpr bool value = false; }; \
    template <class T> struct name<const T> { static constexpr bool value = name<T>::value; }; \
    template <class T> constexpr bool name##_v = name<T>::value;
#define HOLDS(name, type) template <> struct name<type> { static constexpr bool value = true; };
#define BOTH_SIGNS(type) HOLDS(is_integral, signed type) HOLDS(is_integral, unsigned type)
#define REMOVER(name, pattern) \
    template <class T> struct name { typedef T type; }; \
    template <class T> struct name<pattern> { typedef T type; }; \
    template <class T> using name##_t = typename name<T>::type;

#define TRAITS \
    template <class T, T number> struct integral_constant { \
        static constexpr T value = number; \
        constexpr operator T() const { return number; } \
    }; \
    typedef integral_constant<bool, true> true_type; \
    typedef integral_constant<bool, false> false_type; \
    template <class A, class B> struct is_same { static constexpr bool value = false; }; \
    template <class A> struct is_same<A, A> { static constexpr bool value = true; }; \
    template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value; \
    template <bool, class T = void> struct enable_if {}; \
    template <class T> struct enable_if<true, T> { typedef T type; }; \
    template <bool holds, class T = void> using enable_if_t = typename enable_if<holds, T>::type; \
    template <bool, class A, class B> struct conditional { typedef B type; }; \
    template <class A, class B> struct conditional<true, A, B> { typedef A type; }; \
    template <bool holds, class A, class B> using conditional_t = typename conditional<holds, A, B>::type; \
    PREDICATE(is_floating_point) HOLDS(is_floating_point, float) HOLDS(is_floating_point, double) \
    HOLDS(is_floating_point, long double) \
    PREDICATE(is_integral) HOLDS(is_integral, bool) HOLDS(is_integral, char) \
    BOTH_SIGNS(char) BOTH_SIGNS(short) BOTH_SIGNS(int) BOTH_SIGNS(long) BOTH_SIGNS(long long) \
    REMOVER(remove_const, const T) REMOVER(remove_reference, T &) REMOVER(remove_pointer, T *)

namespace std { TRAITS }
namespace cuda { namespace std { TRAITS } }
