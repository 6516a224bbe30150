/* passes/analysis/convolution.h: recognises a dense 2-D convolution of stride 1 by its access
 * functions, in any layout and loop order. */
#ifndef WEFT_PASSES_ANALYSIS_CONVOLUTION_H
#define WEFT_PASSES_ANALYSIS_CONVOLUTION_H

#include "passes/analysis/access.h"

typedef enum {
    CONV_BATCH, /* may be missing */
    CONV_ROW,
    CONV_COLUMN,
    CONV_FILTER,
    CONV_WINDOW_ROW,
    CONV_WINDOW_COLUMN,
    CONV_CHANNEL,
    CONV_ROLES,
} ConvRole;

/* output[batch, row, column, filter] +=
 *     image[batch, row + window_row, column + window_column, channel] *
 *     weights[window_row, window_column, channel, filter], with the subscripts in any order. */
typedef struct {
    Op *loops[CONV_ROLES]; /* each runs from 0 to one bound, which the others do not move */
    Access image, weights, output;
    AffList in_image; /* the padding test: conditions on the position in the image */
} Convolution;

/* The sum's order must be free. */
bool match_convolution(OpList band, Convolution *conv);

#endif
