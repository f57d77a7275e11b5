#define STR(...) #__VA_ARGS__
#define XSTR(...) STR(__VA_ARGS__)
#define CAT(a, b) a##b
#define ID(...) __VA_ARGS__
#define EMPTY
#define NOTHING()

/* Paint. */
#define self self + 1
#define ping pong
#define pong ping
#define a(x) x * b
#define b(x) a(x)
#define open ID(open
self ID(self) ID(ID(ping)) a(2)(9)(3) ID(ID)(1) CAT(se, lf) CAT(self, ) open)

/* Recursion by deferring. */
#define DEFER(m) m NOTHING()
#define AGAIN() LOOP
#define LOOP(x) x DEFER(AGAIN)()(x + 1)
ID(ID(ID(LOOP(0))))
#define PARENS ()
#define EACH(m, ...) __VA_OPT__(ID(ID(ID(EACH_STEP(m, __VA_ARGS__)))))
#define EACH_STEP(m, x, ...) m(x) __VA_OPT__(EACH_AGAIN PARENS(m, __VA_ARGS__))
#define EACH_AGAIN() EACH_STEP
EACH(STR, 1, 2, 3)

/* Spaces in strings. */
#define PAIR(x, y) [x y] [x,y] [ x##y ]
XSTR(PAIR(, 1)) XSTR(PAIR(1, 2)) XSTR(PAIR(,)) XSTR(+EMPTY+ EMPTY+EMPTY +) XSTR(ID( x )y ID()z)
STR(  a/**/b
  c  ,  "\n" '\'' L"\\" \n) XSTR(XSTR(XSTR("\"")))

/* GNU's variable arguments. */
#define LOG(format, ...) log(format, ##__VA_ARGS__)
#define NAMED(format, rest...) log(format, ## rest)
#define ONLY(...) log(0, ##__VA_ARGS__)
#define COUNT(...) THIRD(0, ##__VA_ARGS__, 2, 1, 0)
#define THIRD(a, b, c, d, ...) d
LOG(1) LOG(1,) LOG(1, EMPTY) LOG(1, LOG(2), 3) NAMED(1) NAMED(1, 2, 3) ONLY() ONLY(1) COUNT() COUNT(x) COUNT(x, y)

/* What pastes make. */
CAT(1, e) CAT(1e, +) CAT(., 5) CAT(L, "s") CAT(u8, "s") CAT(U, 'c') CAT(<, <=) CAT(-, >) CAT(C, AT)(1, 2) CAT($, x)
0x1e+1 1..2 a+++++b x...y .. u8 "s"

/* Directives among arguments, and lines. */
ID(1,
#ifdef CAT
#undef ID
#define ID(...) other
  __LINE__
#else
  no
#endif
) ID()
NOTHING
#define LATE
()
#define HERE __LINE__
HERE __COUNTER__ __COUNTER__
#define DROP(x)
#define BOTH(x, y) y x y
DROP(__COUNTER__) STR(__COUNTER__) BOTH(__COUNTER__, __COUNTER__)
#define NUMBER 500
#line NUMBER "na\\me.c"
__LINE__ __FILE__
# 7 "marker.c" 3
__LINE__ __FILE__
#line 20
__LINE__ __FILE__
#
 # /* nothing */
EMPTY # define not a directive

/* Conditions. */
#define HAS_CAT defined(CAT) && defined EMPTY
#if HAS_CAT && !defined(missing) && (0 && 1 / 0 || 1 ? 2 : 1 % 0) && defined __has_include
yes
#elif 1 / 0
#endif
#if 0
  it's "/*" skipped
#  if garbage (
#  else
#  endif
  /*
#else
  */ # bogus
  continued \
#else
/**/ #elifndef CAT
#elifdef CAT
  taken
#else
#endif
#if __has_include(<linux/errno.h>) && !__has_include("no/such.h")
found defined
#endif

#pragma push_macro("NUMBER")
#undef NUMBER
NUMBER
#pragma push_macro("NUMBER")
#define NUMBER 1
#pragma pop_macro("NUMBER")
NUMBER
_Pragma("pop_macro(\"NUMBER\")")
NUMBER
