/* Swift's Glibc module leaves out mallinfo2, with which the tests look for leaks. */
#include <malloc.h>
