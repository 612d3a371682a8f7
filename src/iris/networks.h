/* What each of the networks takes and gives. Any ONNX model of these shapes can stand in for one. */
#pragma once

#include "limbus/limbus.h"

/* Finder: a standardised view of a face -> for each of its pixels, the logits of "near the right eye" and the left. */
enum { FINDER_WIDTH = 192, FINDER_HEIGHT = 128 };
enum { MAP_RIGHT_EYE, MAP_LEFT_EYE, FINDER_MAPS };
#define EYE_DISC_RADIUS 0.2f /* how near, as a share of the distance between the pupils */

/* Locator: a standardised view of the image -> the logit of "inside a limbus" for each of its pixels. */
enum { LOCATOR_WIDTH = 128, LOCATOR_HEIGHT = 96 };
#define LOCATOR_LEAST_RADIUS 4.5f /* in its own pixels */

/* Segmenter: a standardised square crop about the iris -> four logits for each of its pixels. */
enum { SEGMENTER_SIDE = LIMBUS_MAP_SIDE };
enum { MAP_BETWEEN_LIDS, MAP_USABLE, MAP_PUPIL, MAP_LIMBUS, MAP_COUNT };
#define SEGMENTER_RADIUS (SEGMENTER_SIDE / 2.7f) /* of the iris, in its own pixels */

/* Whole-view networks: the papers', and anyone's segmenter or finder that has another shape than those above.
 *
 * They take a whole picture, as large as fits with its aspect ratio kept, and standardised: window_fitting, resample,
 * standardise. With three input channels, each is that same grey. A segmenter is shown a close-up, or a face's eye
 * crop; a finder the whole frame. They give logits of what is visible, not of what lids hide, and the number of maps
 * says what those mean:
 *
 *   1  the iris, above 0
 *   2  background and iris (of a finder: background and a disc on either eye); the greater wins
 *   4  the classes below; the greatest wins
 *
 *   segdensenet                        224 x 224 x 3 -> 1     densenet10   240 x 320 x 3 -> 4
 *   ccnet, unet-xxs, and their -eyes   240 x 320 x 1 -> 2 */
enum { CLASS_BACKGROUND, CLASS_SCLERA, CLASS_IRIS, CLASS_PUPIL, CLASS_COUNT };
enum { WHOLE_VIEW_LEAST_SIDE = 32, WHOLE_VIEW_MAX_SIDE = 2048 };
/* The iris radii, as shares of the view's height, that a whole-view segmenter is trained on. An iris of another size is
 * framed again at the usual one. */
#define WHOLE_VIEW_LEAST_RADIUS 0.12f
#define WHOLE_VIEW_USUAL_RADIUS 0.30f
#define WHOLE_VIEW_MOST_RADIUS 0.50f

/* Encoder: the normalised sheet, wrapped round by a margin on both sides -> up to 8 numbers for each cell of
 * 4 x 4 pixels, whose signs are the code. Rows run from the pupil to the limbus; columns clockwise from +x. */
enum {
    SHEET_ROWS = 64,
    SHEET_COLUMNS = 512,
    SHEET_MARGIN = 16,
    ENCODER_COLUMNS = SHEET_COLUMNS + 2 * SHEET_MARGIN,
    CELL_SIDE = 4,
    CODE_ROWS = SHEET_ROWS / CELL_SIDE,
    CODE_COLUMNS = SHEET_COLUMNS / CELL_SIDE,
    CODE_PLANES = 8,
};
