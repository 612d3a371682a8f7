/* The gallery: who is enrolled, encrypted in a SQLite file or in PostgreSQL, and searched from memory.
 *
 * Any number of threads may share one gallery, and any number of processes may open the same one. A change is on
 * disk when its call returns LIMBUS_OK, and holds in the other processes within a second. A call that fails changes
 * nothing. A gallery runs a thread of its own, so do not carry an open one across fork.
 */
#ifndef LIMBUS_GALLERY_H
#define LIMBUS_GALLERY_H

#include "capture.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
    LIMBUS_NAME_SIZE = 256,          /* a name is 1 to 255 bytes of UTF-8, without control characters */
    LIMBUS_MAX_SAMPLES = 16,         /* kept of each eye; a better one replaces the worst */
    LIMBUS_MAX_ENROLMENT_EYES = 256, /* offered in one enrolment */
    LIMBUS_MAX_CANDIDATES = 10,
};

/* Long calls report through one of these, which may be NULL. It is called on one thread at a time, and must not call
 * the gallery. */
typedef void limbus_progress(void *context, int64_t done, int64_t total);

/* ---- Opening ---- */

typedef struct limbus_gallery limbus_gallery;

typedef struct {
    /* NULL: $LIMBUS_KEY_FILE; else ~/.config/limbus/keys/ID.key; else the gallery's path with ".key" added. */
    const char *key_file;
    bool create;     /* make the gallery, and its key, if there is none; false by default */
    bool keep_crops; /* keep each enrolled iris's image, for a later encoder; true by default */
    /* The share of strangers' searches that may end in a match, whatever the gallery's size; 1e-4 by default.
     * The engine's own threshold is never exceeded. */
    double false_positive_rate;
    int share, shares; /* search only the people whose id % shares is share; 0 of 1 by default */
    limbus_progress *progress;
    void *progress_context;
} limbus_gallery_settings;

limbus_gallery_settings limbus_gallery_default_settings(void);

/* `location` is a file, or "postgresql://...", or NULL for a gallery in memory that ends when it is closed.
 * `settings` may be NULL for the defaults. The engine must outlive the gallery; without one (NULL), the calls that
 * compare or encode fail. Fails with LIMBUS_NO_GALLERY, LIMBUS_WRONG_KEY or LIMBUS_BAD_GALLERY, among others. */
limbus_status limbus_gallery_open(const limbus_engine *engine, const char *location,
                                  const limbus_gallery_settings *settings, limbus_gallery **gallery);
/* No other call may be in progress. Closing NULL does nothing. */
void limbus_gallery_close(limbus_gallery *gallery);

/* Reads every template into memory. The first enrolment or search does so by itself; a server calls this at its
 * start. Fails with LIMBUS_OTHER_ENCODER if the templates are not the engine's: see limbus_gallery_reencode. */
limbus_status limbus_gallery_load(limbus_gallery *gallery);

typedef struct {
    int64_t people, eyes, samples; /* in the whole gallery */
    int64_t revision;              /* rises with each change */
    uint64_t encoder_id;           /* of its templates; 0 before the first enrolment */
    float threshold;               /* of a search with one eye, at this size */
    /* The store has not answered for over a second. Searches go on from memory, and may miss recent changes. */
    bool stale;
    bool key_is_new;      /* this gallery made the key: tell the user to back it up */
    const char *key_file; /* "" for a gallery in memory; valid until the gallery is closed */
    char id[33];          /* in hexadecimal; backups and copies share it */
} limbus_gallery_info;

/* Answers from memory, at once. */
limbus_gallery_info limbus_gallery_describe(limbus_gallery *gallery);

/* ---- People ---- */

typedef struct {
    int64_t id; /* from 1; says nothing of the person, and is never used again */
    char name[LIMBUS_NAME_SIZE];
    int64_t enrolled; /* seconds since 1970 */
    int eyes, samples;
} limbus_person;

typedef struct {
    int eye;          /* which of the person's eyes: 0 or 1, in the order of enrolment */
    limbus_side side; /* known only from a face, a record or the caller */
    float quality;    /* the score, 0 to 100 */
    bool has_crop;
    int64_t enrolled; /* seconds since 1970 */
} limbus_stored_sample;

/* Each fails with LIMBUS_NO_SUCH_PERSON. Names are unique, and compared exactly but for spaces at their ends. */
limbus_status limbus_gallery_find(limbus_gallery *gallery, const char *name, limbus_person *person);
limbus_status limbus_gallery_person(limbus_gallery *gallery, int64_t id, limbus_person *person);
/* `number` is from 0 to the person's `samples`. `code` and `crop` may be NULL. Release the crop with
 * limbus_image_free; it is empty if none was kept. */
limbus_status limbus_gallery_sample(limbus_gallery *gallery, int64_t id, int number, limbus_stored_sample *sample,
                                    limbus_template *code, limbus_image *crop);

/* Records in the audit log that the person's biometrics have left the gallery. */
limbus_status limbus_gallery_log_export(limbus_gallery *gallery, int64_t id);

/* A page of people, by rising id from the first above `after`. With `containing` not NULL, only those whose name
 * holds that text, in any letter case. The last page has fewer than `capacity`. */
limbus_status limbus_gallery_list(limbus_gallery *gallery, const char *containing, int64_t after, limbus_person *people,
                                  int capacity, int *count);

/* Erases the name, the templates and the crops. The audit log keeps the id. */
limbus_status limbus_gallery_delete(limbus_gallery *gallery, int64_t id);

/* ---- Enrolment ---- */

/* The eyes of one person, gathered for enrolment. It belongs to one thread at a time. Gathering touches no gallery,
 * so it also serves as a preview. */
typedef struct limbus_enrolment limbus_enrolment;

typedef struct {
    int image;              /* which call added it, from 0 */
    limbus_side side;       /* from a face or the caller; else unknown */
    limbus_quality quality; /* zero if no iris was found */
    limbus_image crop;      /* the iris, owned by the enrolment; empty if none was found */
    /* LIMBUS_OK if it is fit to keep; else advice, or after limbus_gallery_enroll LIMBUS_DUPLICATE or
     * LIMBUS_OTHER_PERSON. */
    limbus_status status;
    /* After limbus_gallery_enroll: */
    bool stored; /* false with LIMBUS_OK: the gallery has this very image, or enough better ones */
    int eye;     /* which of the person's eyes it is: 0 or 1; -1 if neither */
} limbus_enrolment_eye;

limbus_status limbus_enrolment_open(limbus_enrolment **enrolment);
void limbus_enrolment_close(limbus_enrolment *enrolment);

/* Segments, assesses and encodes an image: an entry for each iris, or one with advice if there is none. It succeeds
 * for a poor image too. `side` is that of a lone eye, where the caller is sure of it; else LIMBUS_SIDE_UNKNOWN. */
limbus_status limbus_enrolment_add_image(limbus_enrolment *enrolment, limbus_workspace *workspace,
                                         const limbus_image *image, limbus_side side);
/* Templates made elsewhere. Without a crop, they cannot follow a change of encoder. */
limbus_status limbus_enrolment_add_sample(limbus_enrolment *enrolment, const limbus_sample *sample);
/* Entries are in the order added. Returns NULL past the last. Valid until the next addition. */
const limbus_enrolment_eye *limbus_enrolment_eye_at(const limbus_enrolment *enrolment, int index);

enum {
    LIMBUS_ALLOW_DUPLICATE = 1, /* enrol an eye even if another name has it */
    LIMBUS_NEW_PERSON = 2,      /* fail with LIMBUS_NAME_TAKEN rather than add to a person of that name */
    LIMBUS_ALLOW_POOR = 4,      /* keep any eye whose template can decide a comparison, whatever the advice */
};

typedef struct {
    limbus_person person; /* as now enrolled; after LIMBUS_DUPLICATE, the one who has the eye already */
    bool is_new;          /* the person */
    int new_eyes, stored; /* eyes that the person did not have before, and samples added */
} limbus_enrolled;

/* Stores the fit eyes under `name`, and updates each entry. `flags` are those above, or 0. It fails with
 * - the first entry's advice, if none is fit;
 * - LIMBUS_DUPLICATE, if any of the eyes is enrolled under another name;
 * - LIMBUS_OTHER_PERSON, if they would give the person a third eye, or two left or two right ones.
 * An eye whose only fault is a lid or its gaze counts as fit, if it has no better image and two that match firmly.
 * Enrolling the same images again succeeds, and stores nothing. */
limbus_status limbus_gallery_enroll(limbus_gallery *gallery, const char *name, limbus_enrolment *enrolment,
                                    unsigned flags, limbus_enrolled *result);

/* ---- Recognition ---- */

typedef struct {
    int64_t id;
    char name[LIMBUS_NAME_SIZE];
    float distance;          /* over all the person's samples, and fused if both eyes were seen */
    double false_match_rate; /* how often one other person comes this near */
    bool extrapolated;       /* that rate is below what has been measured */
    bool match;              /* the distance is within the threshold */
} limbus_candidate;

typedef struct {
    limbus_decision decision;
    limbus_status reason; /* why it is undecided; else LIMBUS_OK */
    float threshold;
    bool stale; /* as in limbus_gallery_info */
    int count;
    limbus_candidate candidates[LIMBUS_MAX_CANDIDATES]; /* the nearest first. Only one with `match` is recognised */
} limbus_identification;

/* Who is this? Searches everyone for each of `count` probes; a batch is faster than one at a time. A poor probe is no
 * failure: its result is undecided. Matches reach the audit log within a second. */
limbus_status limbus_gallery_identify(limbus_gallery *gallery, const limbus_sample *probes, int count,
                                      limbus_identification *results);
/* Its two halves, for a camera that probes frame after frame and logs only the outcome. */
limbus_status limbus_gallery_search(limbus_gallery *gallery, const limbus_sample *probes, int count,
                                    limbus_identification *results);
limbus_status limbus_gallery_log_match(limbus_gallery *gallery, int64_t id);
/* Is this the person of that name? At the engine's threshold, with that person as the one candidate. */
limbus_status limbus_gallery_verify(limbus_gallery *gallery, const char *name, const limbus_sample *probe,
                                    limbus_identification *result);

/* Called once for each pair of people who share an eye, by rising ids. It must not call the gallery. */
typedef void limbus_duplicate_found(void *context, const limbus_candidate *a, const limbus_candidate *b);
limbus_status limbus_gallery_dedupe(limbus_gallery *gallery, limbus_duplicate_found *found, void *context);

/* ---- Audit log ---- */

typedef struct {
    int64_t number; /* rises with each event */
    int64_t time;   /* seconds since 1970 */
    /* "enroll", "duplicate" (a refused enrolment of this person's eye), "identify" (a match), "verify" (a match),
     * "reject" (a failed verification), "delete", "export", "reencode", "rotate_key", "add_station" or
     * "remove_station". */
    char kind[16];
    int64_t person;  /* an id, or 0 */
    int64_t station; /* the id of the station whose key was used */
} limbus_event;

/* Stores the events that are waiting. Closing does so too, but cannot report a failure. */
limbus_status limbus_gallery_flush(limbus_gallery *gallery);

/* A page of the log, newest first, from the first event below the number `before` (0 for the newest of all).
 * With `person` not 0, only that person's. */
limbus_status limbus_gallery_events(limbus_gallery *gallery, int64_t person, int64_t before, limbus_event *events,
                                    int capacity, int *count);

/* ---- Care ---- */

/* Decrypts and checks every record and crop. Fails with LIMBUS_BAD_GALLERY, naming the damaged. */
limbus_status limbus_gallery_check(limbus_gallery *gallery);

/* Copies the whole gallery as it stands at one moment, still encrypted, to a new file or an empty database, while
 * others go on using it. The same key opens the copy. This is also the backup. */
limbus_status limbus_gallery_copy(limbus_gallery *gallery, const char *location);

/* Encodes every kept crop again with the gallery's engine, as one change. Samples without a usable crop are dropped,
 * and counted in `dropped`, which may be NULL; if that would leave anyone with none, it fails and names them. */
limbus_status limbus_gallery_reencode(limbus_gallery *gallery, int64_t *dropped);

/* Encrypts everything under a new key, and renews this station's key file: older copies of that file no longer open
 * the gallery. Other stations follow by themselves. */
limbus_status limbus_gallery_rotate_key(limbus_gallery *gallery);

/* A station is a holder of a key file. The one that made the gallery is "first". */
typedef struct {
    int64_t id;
    char name[LIMBUS_NAME_SIZE];
    bool is_this; /* its key opened this gallery */
} limbus_station;

/* Writes a new file, `key_file`, to carry to the station. */
limbus_status limbus_gallery_add_station(limbus_gallery *gallery, const char *name, const char *key_file);
/* Shuts the station out, and encrypts everything under a key that it never had. */
limbus_status limbus_gallery_remove_station(limbus_gallery *gallery, const char *name);
/* A page, by rising id from the first above `after`. */
limbus_status limbus_gallery_stations(limbus_gallery *gallery, int64_t after, limbus_station *stations, int capacity,
                                      int *count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
