/* The files of pages/, which are compiled in. */
#pragma once

#include "server/exchange.h"

/* The status is 0 if there is no such page. Nothing needs releasing. */
response page_response(const char *path);
