/* Integers by their widths. The C library has them, and its other headers must agree. */
#ifndef __RADDLE_STDINT_H
#define __RADDLE_STDINT_H

#include_next <stdint.h>

#endif
