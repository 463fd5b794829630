#include "common/symbols/dialects.h"

#include "common/base/text.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"
/* Fortran's compilers turn names to lower case, which leaves the capitals for their marks. */
#define FORTRAN_LETTERS "abcdefghijklmnopqrstuvwxyz_$" DIGITS

/* gfortran: __module_MOD_procedure, or __module.submodule_MOD_procedure. */
static bool demangle_gfortran(const char *symbol, struct buffer *name)
{
    static const char mark[] = "_MOD_";
    const char *middle = string_starts_with(symbol, "__") ? strstr(symbol + 2, mark) : NULL;
    if (!middle || !islower((unsigned char)symbol[2]))
        return false;
    const char *module = symbol + 2, *procedure = middle + strlen(mark);
    if (module + strspn(module, FORTRAN_LETTERS ".") <= middle || !*procedure)
        return false;
    buffer_printf(name, "%.*s::%s", (int)(middle - module), module, procedure);
    return true;
}

/* flang: _Q, then M, S or F before each enclosing scope, and P before the procedure. */
static bool demangle_flang(const char *symbol, struct buffer *name)
{
    if (!string_starts_with(symbol, "_Q"))
        return false;
    for (const char *at = symbol + 2; *at && strchr("MSFP", *at);) {
        const char kind = *at++;
        const int length = (int)strspn(at, FORTRAN_LETTERS);
        buffer_printf(name, "%.*s%s", length, at, kind == 'P' || !length ? "" : "::");
        at += length;
        if (kind == 'P')
            return length && !*at;
    }
    return false;
}

/* The compiler numbers every function. Only for one without a name does the number stay. */
static size_t without_ocaml_stamp(const char *path)
{
    const char *stamp = strrchr(path, '_');
    if (!stamp || !stamp[1] || stamp[1 + strspn(stamp + 1, DIGITS)])
        return strlen(path);
    const size_t length = (size_t)(stamp - path);
    const bool is_anonymous = length > 4 && (string_starts_with(stamp - 4, "_fun") ||
                                             string_starts_with(stamp - 4, ".fun"));
    return is_anonymous ? strlen(path) : length;
}

/* camlStdlib__List__map_123; from OCaml 5.1 on camlStdlib__List.map_123. $2b is a '+'. */
static bool demangle_ocaml(const char *symbol, struct buffer *name)
{
    if (!string_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]) ||
        !(strstr(symbol, "__") || strchr(symbol, '.')))
        return false;
    const char *path = symbol + strlen("caml"), *end = path + without_ocaml_stamp(path);
    for (const char *at = path; at < end;) {
        if (string_starts_with(at, "__")) {
            buffer_append_byte(name, '.');
            at += 2;
        } else if (at[0] == '$' && at[1] >= '2' && at[1] <= '7' && isxdigit((unsigned char)at[2])) {
            buffer_append_byte(name, (uint8_t)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 3;
        } else {
            buffer_append_byte(name, (uint8_t)*at++);
        }
    }
    return true;
}

bool dialect_demangle(const char *symbol, struct buffer *name)
{
    return demangle_gfortran(symbol, name) || demangle_ocaml(symbol, name) ||
           demangle_flang(symbol, name);
}

size_t fortran_name_length(const char *name)
{
    const size_t length = strspn(name, FORTRAN_LETTERS);
    const char *rest = name + length;
    if (!islower((unsigned char)name[0]))
        return strlen(name);
    if (rest[0] == '.' && rest[1] && !rest[1 + strspn(rest + 1, DIGITS)])
        return length;
    return !*rest && rest[-1] == '_' ? length - 1 : strlen(name);
}

bool symbol_betrays_fortran(const char *symbol, bool is_file)
{
    static const char *const endings[] = {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"};
    if (!is_file)
        return symbol[0] == '_' && string_starts_with(symbol, "_gfortran_");
    const char *ending = strrchr(symbol, '.');
    for (size_t i = 0; ending && i < ARRAY_COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}
