#include "gallery/names.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/status.h"

static locale_t utf8;

static void open_locale(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* In lower case, whatever the program's locale. Returns false if the text is not UTF-8, or too long. */
static bool decode(const char *text, wchar_t letters[LIMBUS_NAME_SIZE]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_locale);
    const locale_t before = uselocale(utf8);
    const size_t count = mbstowcs(letters, text, LIMBUS_NAME_SIZE);
    for (size_t i = 0; count < LIMBUS_NAME_SIZE && i < count; i++)
        letters[i] = (wchar_t)towlower((wint_t)letters[i]);
    uselocale(before);
    return count < LIMBUS_NAME_SIZE;
}

static bool is_forbidden(uint32_t letter) {
    const bool control = letter < 0x20 || (letter >= 0x7f && letter < 0xa0);
    const bool breaks_or_reverses = (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
    return control || breaks_or_reverses || letter > 0x10ffff;
}

limbus_status name_clean(const char *given, char name[LIMBUS_NAME_SIZE]) {
    memset(name, 0, LIMBUS_NAME_SIZE);
    size_t size = 0, end = 0;
    for (const char *at = given ? given : ""; *at; at++) {
        const bool no_break_space = at[0] == '\xc2' && at[1] == '\xa0', space = no_break_space || *at == ' ';
        at += no_break_space;
        if (!space && size < LIMBUS_NAME_SIZE - 1) {
            memset(name + end, ' ', size - end);
            name[size] = *at;
        }
        size += size || !space;
        end = space ? end : size;
    }
    if (end == 0 || end >= LIMBUS_NAME_SIZE)
        return FAIL(LIMBUS_BAD_ARGUMENT, "a name must have 1 to %d bytes, not %zu", LIMBUS_NAME_SIZE - 1, end);
    wchar_t letters[LIMBUS_NAME_SIZE];
    if (!decode(name, letters))
        return FAIL(LIMBUS_BAD_ARGUMENT, "the name is not UTF-8 text (save a manifest as 'CSV UTF-8')");
    for (const wchar_t *letter = letters; *letter; letter++)
        if (is_forbidden((uint32_t)*letter))
            return FAIL(LIMBUS_BAD_ARGUMENT, "the name holds the control character U+%04X", (unsigned)*letter);
    return LIMBUS_OK;
}

bool name_contains(const char *name, const char *part) {
    wchar_t whole[LIMBUS_NAME_SIZE], sought[LIMBUS_NAME_SIZE];
    return decode(name, whole) && decode(part, sought) && wcsstr(whole, sought);
}
