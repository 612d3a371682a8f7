/* People's and stations' names. */
#pragma once

#include "limbus/gallery.h"

/* Copies a name without the spaces at its ends, and with no-break spaces as plain ones. Fails if it is empty, too long,
 * not UTF-8, or holds a character that could break a line or disguise the text around it. */
limbus_status name_clean(const char *given, char name[LIMBUS_NAME_SIZE]);
/* In any letter case. */
bool name_contains(const char *name, const char *part);
