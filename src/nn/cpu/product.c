#include "nn/cpu/product.h"

/* The reference that the vector kernels are tested against. */
void nn_product_scalar(const nn_product *p) {
    for (int row = 0; row < p->rows; row++)
        for (int column = 0; column < p->columns; column++)
            for (int c = 0; c < p->channels; c++) {
                const float *a = p->a + row * p->a_row + column * p->a_column;
                const ptrdiff_t at = row * p->out_row + column * p->out_column + c;
                float sum = p->bias ? p->bias[c] : 0;
                for (int run = 0; run < p->runs; run++)
                    for (int step = 0; step < p->steps; step++)
                        sum += a[run * p->a_run + step * p->a_step] * p->b[(run * p->steps + step) * p->channels + c];
                if (p->addend)
                    sum += p->addend[at];
                p->out[at] = p->relu && sum < 0 ? 0 : sum;
            }
}

nn_product_kernel *nn_product_for(instruction_set isa) {
    static nn_product_kernel *const KERNELS[ISA_COUNT] = {FOR_EACH_ISA(nn_product)};
    return KERNELS[isa];
}
