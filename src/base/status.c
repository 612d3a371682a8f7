#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/maths.h"

typedef struct {
    limbus_status status;
    const char *code, *message;
} status_text;

static const status_text TEXTS[] = {
    {LIMBUS_OK, "ok", "success"},
    {LIMBUS_BAD_ARGUMENT, "bad_argument", "an argument is missing or out of range"},
    {LIMBUS_NO_MEMORY, "no_memory", "out of memory"},
    {LIMBUS_FILE_ERROR, "file_error", "a file could not be read or written"},
    {LIMBUS_BAD_IMAGE, "bad_image", "the image could not be decoded"},
    {LIMBUS_TOO_LARGE, "too_large", "the input is over a size limit"},
    {LIMBUS_BAD_MODEL, "bad_model", "the model is damaged or unsupported"},
    {LIMBUS_BAD_TEMPLATE, "bad_template", "the template is damaged, or from a newer version"},
    {LIMBUS_OTHER_ENCODER, "other_encoder", "the templates come from different encoders"},
    {LIMBUS_NO_GALLERY, "no_gallery", "there is no such gallery"},
    {LIMBUS_BAD_GALLERY, "bad_gallery", "the gallery is damaged, or from a newer version"},
    {LIMBUS_WRONG_KEY, "wrong_key", "the gallery's key is missing or wrong"},
    {LIMBUS_NO_SUCH_PERSON, "no_such_person", "no such person is enrolled"},
    {LIMBUS_NAME_TAKEN, "name_taken", "that name is in use"},
    {LIMBUS_DUPLICATE, "duplicate", "the eye is enrolled under another name"},
    {LIMBUS_OTHER_PERSON, "other_person", "the eye is not one of this person's two"},
    {LIMBUS_NO_DEVICE, "no_device", "the device is missing or has failed"},
    {LIMBUS_UNAVAILABLE, "unavailable", "the gallery is busy or out of reach: try again"},
    {LIMBUS_NO_IRIS, "no_iris", "no iris found: the image must show an open eye, in focus"},
    {LIMBUS_IRIS_HIDDEN, "iris_hidden", "too little of the iris is usable: open the eye wider and avoid reflections"},
    {LIMBUS_NO_TEXTURE, "no_texture", "the iris shows no pattern: hold still, refocus or add light"},
    {LIMBUS_LITTLE_OVERLAP, "little_overlap", "too little of the iris is usable in both images"},
    {LIMBUS_COME_CLOSER, "come_closer", "come closer"},
    {LIMBUS_MOVE_BACK, "move_back", "move back"},
    {LIMBUS_HOLD_STILL, "hold_still", "hold still"},
    {LIMBUS_OPEN_EYES, "open_eyes", "open your eyes wide"},
    {LIMBUS_LOOK_AT_CAMERA, "look_at_camera", "look at the camera"},
    {LIMBUS_MORE_LIGHT, "more_light", "more light is needed"},
};

static _Thread_local char last_error[ERROR_MESSAGE_SIZE];

static status_text text_of(limbus_status status) {
    for (int i = 0; i < COUNT(TEXTS); i++)
        if (TEXTS[i].status == status)
            return TEXTS[i];
    return (status_text){status, "unknown", "unknown status"};
}

const char *limbus_version(void) {
    return LIMBUS_VERSION;
}

const char *limbus_status_code(limbus_status status) {
    return text_of(status).code;
}

const char *limbus_status_message(limbus_status status) {
    return text_of(status).message;
}

const char *limbus_last_error(void) {
    return last_error;
}

void set_last_error(const char *format, ...) {
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}
