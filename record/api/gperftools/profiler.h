/* Stands in for gperftools' header where that is not installed. */
#include <krecord.h>
