/* A station without hardware: rendered people walk up to it in turn. Two are enrolled, and two are strangers. */
#pragma once

#include "capture/source.h"
#include "limbus/gallery.h"

/* Enrols the two from other films than those that the source shows; one of them, before her cataract surgery. */
limbus_status demo_enrol(const limbus_engine *engine, limbus_gallery *gallery);

/* Returns NULL without memory. When an attendant calls, the strangers step up by turns. */
frame_source *demo_source(void);
