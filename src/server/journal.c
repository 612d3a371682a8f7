#include "server/journal.h"

#include "cli/common/command.h"

const char *const FAULT_NAMES[FAULTS] = {"camera", "nir_led", "green_led", "red_led",
                                         "door",   "webhook", "search",    "gallery"};

void journal_init(journal *j) {
    /* Numbers go on rising across a restart, so that a client's place in them stays good. */
    const int64_t first = 1000 * (int64_t)time(NULL);
    *j = (journal){.first = first, .next = first};
    monitor_init(&j->monitor);
}

void journal_interrupt(journal *j) {
    monitor_enter(&j->monitor);
    j->closing = true;
    monitor_leave_changed(&j->monitor);
}

void journal_free(journal *j) {
    for (int i = 0; i < KEPT_EVENTS; i++)
        json_decref(j->events[i]);
}

json_t *journal_add(journal *j, const char *type, json_t *details) {
    monitor_enter(&j->monitor);
    json_t **slot = &j->events[j->next % KEPT_EVENTS];
    json_decref(*slot);
    *slot = json_pack("{s:I, s:I, s:s}", "number", (json_int_t)j->next++, "time", (json_int_t)time(NULL), "type", type);
    if (details)
        json_object_update_new(*slot, details);
    j->first += j->next - j->first > KEPT_EVENTS;
    json_t *copy = json_deep_copy(*slot);
    monitor_leave_changed(&j->monitor);
    return copy;
}

void journal_forget(journal *j, int64_t person) {
    monitor_enter(&j->monitor);
    for (int i = 0; i < KEPT_EVENTS; i++)
        if (json_integer_value(json_object_get(j->events[i], "person")) == person)
            json_object_del(j->events[i], "name");
    monitor_leave(&j->monitor);
}

json_t *journal_since(journal *j, int64_t after, double wait_seconds) {
    const double deadline = seconds_now() + wait_seconds;
    json_t *events = json_array();
    monitor_enter(&j->monitor);
    if (after < j->first || after >= j->next) /* the second, if the clock was set back */
        after = j->first - 1;
    while (after == j->next - 1 && !j->closing && monitor_wait(&j->monitor, deadline))
        continue;
    for (int64_t number = after < j->first ? j->first : after + 1; number < j->next; number++)
        json_array_append_new(events, json_deep_copy(j->events[number % KEPT_EVENTS]));
    const json_int_t last = j->next - 1;
    monitor_leave(&j->monitor);
    return json_pack("{s:o, s:I}", "events", events, "last", last);
}

void journal_set_fault(journal *j, fault part, const char *cause) {
    monitor_enter(&j->monitor);
    const bool changed = !j->faults[part][0] != !cause;
    snprintf(j->faults[part], sizeof j->faults[part], "%s", cause ? cause : "");
    monitor_leave(&j->monitor);
    if (!changed)
        return;
    fprintf(stderr, "limbus: %s: %s\n", FAULT_NAMES[part], cause ? cause : "working again");
    json_decref(
        journal_add(j, cause ? "fault" : "recovered",
                    json_pack("{s:s, s:o*}", "part", FAULT_NAMES[part], "cause", cause ? json_text(cause) : NULL)));
}

json_t *journal_faults(journal *j) {
    json_t *faults = json_object();
    monitor_enter(&j->monitor);
    for (fault part = 0; part < FAULTS; part++)
        if (j->faults[part][0])
            json_object_set_new(faults, FAULT_NAMES[part], json_text(j->faults[part]));
    monitor_leave(&j->monitor);
    return faults;
}
