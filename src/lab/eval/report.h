/* An evaluation's results, for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* One HTML page that needs no other file and runs no script. */
void write_report(const json_t *results, FILE *page);
/* The main figures as plain text, a column for each system. */
void write_table(const json_t *results, FILE *to);
