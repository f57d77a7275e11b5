/* Assembly outside of functions, which shares its symbols with the C around it. */
#include "check.h"

__attribute__((used)) static int helper(int x) { return 2 * x; }
__attribute__((used)) static int base = 20;
int named(void) { return 9; }
static __thread int own = 3;
const char *const words[] = {"a \"quoted\" \\ word", "\1\2003"};
long zeros[100];

int twice_base(void), other_name(void);
extern const int table[];

__asm__(".text\n"
        ".type twice_base, @function\n"
        "twice_base: .cfi_startproc\n"
        "    movl base(%rip), %edi\n"
        "    jmp helper\n"
        ".cfi_endproc");
__extension__ __asm__(".pushsection .rodata; .balign 4; .globl table; table: .long 5, 6; .popsection");
__asm__(".globl other_name; .set other_name, named");

__attribute__((constructor)) static void start(void) { zeros[99] = 1; }

int main(void) {
    CHECK(twice_base() == 40 && other_name() == 9 && table[OPAQUE(1)] == 6);
    CHECK(*OPAQUE(&own) == 3 && zeros[99] == 1 && zeros[OPAQUE(0)] == 0);
    CHECK(strlen(words[OPAQUE(0)]) == 17 && words[OPAQUE(1)][2] == '3');
}
