/* Linked into the sanitizer builds' programs. A fortified liblua raises errors through this
 * function, and ThreadSanitizer follows only the plain longjmp. */
#include <setjmp.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) void __longjmp_chk(jmp_buf target, int value) {
  longjmp(target, value);
}
