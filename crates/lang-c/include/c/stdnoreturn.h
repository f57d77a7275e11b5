/* Functions that do not return. */
#ifndef __RADDLE_STDNORETURN_H
#define __RADDLE_STDNORETURN_H

#define noreturn _Noreturn

#endif
