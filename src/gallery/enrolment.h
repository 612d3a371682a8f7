/* The insides of an enrolment: the eyes that are offered for one person. */
#pragma once

#include "base/file.h"
#include "gallery/person.h"

typedef struct {
    limbus_enrolment_eye shown;
    limbus_status advice; /* `shown.status`, before any gallery saw it */
    limbus_template code;
    byte_buffer packed_crop; /* may be empty */
} offered_eye;

struct limbus_enrolment {
    offered_eye *eyes;
    int count, images;
};

/* Some people cannot lift a lid or straighten an eye, whatever the advice. So an eye with no fit image is still taken,
 * if two of its images match firmly, which shows that they will serve. Clears the status of those entries. */
void accept_proven_eyes(const limbus_engine *engine, limbus_enrolment *offer);

/* Decides which of the person's two eyes each fit entry is, and refuses those that are neither. It may renumber the
 * eyes of the person's samples. Fails if the offer as a whole cannot be this person's. */
limbus_status assign_eyes(const limbus_engine *engine, person_record *person, limbus_enrolment *offer);
