/* Who holds the gallery's key. It is stored only sealed to each station's key pair, which comes from the secret in that
 * station's key file. docs/security.md gives the reasons. */
#pragma once

#include "limbus/gallery.h"

/* In the transaction that makes a gallery: gives it a key, and this station a key file. */
limbus_status found_gallery(limbus_gallery *g);
/* In a transaction: gets the gallery's current key with this station's key file. */
limbus_status unlock_gallery(limbus_gallery *g);
