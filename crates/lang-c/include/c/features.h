/* The C library's, with _FORTIFY_SOURCE hidden from it: its checks need builtins that only gcc and clang have. */
#ifndef _FEATURES_H

#pragma push_macro("_FORTIFY_SOURCE")
#undef _FORTIFY_SOURCE
#include_next <features.h>
#pragma pop_macro("_FORTIFY_SOURCE")

#endif
