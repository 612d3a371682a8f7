#include "iris/boundary.h"

#include "base/cpu.h"

enum { LEAST_POINTS = 8, DESCENT_SWEEPS = 12 };

_Static_assert(BOUNDARY_POINTS == 64, "the table of sines and dot_of are for 64 points");
const float BOUNDARY_SINES[] = {
    0.00000000f,  0.09801714f,  0.19509032f,  0.29028468f,  0.38268343f,  0.47139674f,  0.55557023f,  0.63439328f,
    0.70710678f,  0.77301045f,  0.83146961f,  0.88192126f,  0.92387953f,  0.95694034f,  0.98078528f,  0.99518473f,
    1.00000000f,  0.99518473f,  0.98078528f,  0.95694034f,  0.92387953f,  0.88192126f,  0.83146961f,  0.77301045f,
    0.70710678f,  0.63439328f,  0.55557023f,  0.47139674f,  0.38268343f,  0.29028468f,  0.19509032f,  0.09801714f,
    0.00000000f,  -0.09801714f, -0.19509032f, -0.29028468f, -0.38268343f, -0.47139674f, -0.55557023f, -0.63439328f,
    -0.70710678f, -0.77301045f, -0.83146961f, -0.88192126f, -0.92387953f, -0.95694034f, -0.98078528f, -0.99518473f,
    -1.00000000f, -0.99518473f, -0.98078528f, -0.95694034f, -0.92387953f, -0.88192126f, -0.83146961f, -0.77301045f,
    -0.70710678f, -0.63439328f, -0.55557023f, -0.47139674f, -0.38268343f, -0.29028468f, -0.19509032f, -0.09801714f,
    0.00000000f,  0.09801714f,  0.19509032f,  0.29028468f,  0.38268343f,  0.47139674f,  0.55557023f,  0.63439328f,
    0.70710678f,  0.77301045f,  0.83146961f,  0.88192126f,  0.92387953f,  0.95694034f,  0.98078528f,  0.99518473f};

affine affine_inverse(affine a) {
    const float determinant = a.xx * a.yy - a.xy * a.yx;
    affine inverse = {a.yy / determinant, -a.xy / determinant, -a.yx / determinant, a.xx / determinant, 0, 0};
    const limbus_point shift = affine_apply(inverse, -a.dx, -a.dy);
    inverse.dx = shift.x;
    inverse.dy = shift.y;
    return inverse;
}

affine affine_then(affine first, affine second) {
    const limbus_point shift = affine_apply(second, first.dx, first.dy);
    return (affine){second.xx * first.xx + second.xy * first.yx,
                    second.xx * first.xy + second.xy * first.yy,
                    second.yx * first.xx + second.yy * first.yx,
                    second.yx * first.xy + second.yy * first.yy,
                    shift.x,
                    shift.y};
}

/* Kasa's fit: x^2 + y^2 = 2 a x + 2 b y + c is linear in the centre (a, b). Solved about the points' mean. */
bool fit_circle(const limbus_point *points, int count, limbus_circle *circle) {
    if (count < LEAST_POINTS)
        return false;
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0, xz = 0, yz = 0;
    for (int i = 0; i < count; i++) {
        mean_x += (double)points[i].x / count;
        mean_y += (double)points[i].y / count;
    }
    for (int i = 0; i < count; i++) {
        const double x = points[i].x - mean_x, y = points[i].y - mean_y, z = x * x + y * y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
        xz += x * z;
        yz += y * z;
    }
    const double determinant = xx * yy - xy * xy;
    if (!(determinant > 1e-4 * (xx + yy) * (xx + yy)))
        return false;
    const double a = (xz * yy - yz * xy) / (2 * determinant), b = (yz * xx - xz * xy) / (2 * determinant);
    *circle = (limbus_circle){(float)(mean_x + a), (float)(mean_y + b), (float)sqrt(a * a + b * b + (xx + yy) / count)};
    return true;
}

/* The radius at angle t is terms[0] + sum over k of terms[2k - 1] cos kt + terms[2k] sin kt. */
enum { MAX_TERMS = 1 + 2 * PUPIL_HARMONICS };

typedef float harmonic_basis[MAX_TERMS][BOUNDARY_POINTS];

/* Fills the basis from terms 1 and 2, which hold each point's direction. */
static ALWAYS_INLINE void raise_harmonics(harmonic_basis basis, int harmonics) {
    for (int k = 2; k <= harmonics; k++)
#pragma omp simd
        for (int i = 0; i < BOUNDARY_POINTS; i++) {
            const float cosine = basis[2 * k - 3][i], sine = basis[2 * k - 2][i];
            basis[2 * k - 1][i] = cosine * basis[1][i] - sine * basis[2][i];
            basis[2 * k][i] = sine * basis[1][i] + cosine * basis[2][i];
        }
}

/* Sums in the same order whatever the width of a vector. */
static ALWAYS_INLINE float dot_of(const float *a, const float *b) {
    float parts[16], sums[4];
#pragma omp simd
    for (int i = 0; i < 16; i++)
        parts[i] = (a[i] * b[i] + a[i + 16] * b[i + 16]) + (a[i + 32] * b[i + 32] + a[i + 48] * b[i + 48]);
#pragma omp simd
    for (int i = 0; i < 4; i++)
        sums[i] = (parts[i] + parts[i + 4]) + (parts[i + 8] + parts[i + 12]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Ridge regression by coordinate descent. With points all round, the terms are orthogonal and one sweep is enough. */
VECTORISED static void fit_harmonics(const limbus_point *points, int count, limbus_circle circle, int harmonics,
                                     float terms[MAX_TERMS]) {
    harmonic_basis basis = {0}; /* so that missing points count for nothing */
    float residuals[BOUNDARY_POINTS] = {0}, stiffness[MAX_TERMS], yield[MAX_TERMS];
    for (int i = 0; i < count; i++) {
        const float x = points[i].x - circle.x, y = points[i].y - circle.y, radius = length(x, y) + 1e-6f;
        basis[0][i] = 1;
        basis[1][i] = x / radius;
        basis[2][i] = y / radius;
        residuals[i] = radius - circle.r;
    }
    raise_harmonics(basis, harmonics);
    for (int term = 0; term < MAX_TERMS; term++) {
        terms[term] = 0;
        stiffness[term] = 0.03f * square((float)term) + 0.02f * (float)(BOUNDARY_POINTS - count);
        yield[term] = 1 / (stiffness[term] + dot_of(basis[term], basis[term]));
    }
    for (int sweep = 0; sweep < DESCENT_SWEEPS; sweep++)
        for (int term = 0; term <= 2 * harmonics; term++) {
            const float change = (dot_of(basis[term], residuals) - stiffness[term] * terms[term]) * yield[term];
            terms[term] += change;
            for (int i = 0; i < BOUNDARY_POINTS; i++)
                residuals[i] -= change * basis[term][i];
        }
    terms[0] += circle.r;
}

bool fit_contour(const limbus_point *points, int count, limbus_boundary *boundary) {
    if (!fit_circle(points, count, &boundary->circle))
        return false;
    float terms[MAX_TERMS];
    fit_harmonics(points, count, boundary->circle, PUPIL_HARMONICS, terms);
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        float radius = terms[0];
        for (int k = 1; k <= PUPIL_HARMONICS; k++)
            radius += terms[2 * k - 1] * boundary_direction(k * i).x + terms[2 * k] * boundary_direction(k * i).y;
        const limbus_point direction = boundary_direction(i);
        boundary->points[i] =
            (limbus_point){boundary->circle.x + radius * direction.x, boundary->circle.y + radius * direction.y};
    }
    return true;
}

/* The first harmonic of the radius moves the centre, and the second stretches. An ellipse's mean radius is a little
 * less than the mean of its half-axes. */
static affine ellipse_of_harmonics(limbus_circle circle, const float terms[MAX_TERMS]) {
    const float size = terms[0] + 0.75f * (square(terms[3]) + square(terms[4])) / terms[0];
    return (affine){size + terms[3], terms[4], terms[4], size - terms[3], circle.x + terms[1], circle.y + terms[2]};
}

bool fit_ellipse(const limbus_point *points, int count, limbus_boundary *boundary) {
    limbus_circle circle;
    if (!fit_circle(points, count, &circle))
        return false;
    float terms[MAX_TERMS];
    fit_harmonics(points, count, circle, 2, terms);
    if (length(terms[3], terms[4]) > 0.5f * terms[0])
        return false;
    const affine ellipse = ellipse_of_harmonics(circle, terms);
    affine unstretch = affine_inverse(ellipse);
    unstretch.dx = unstretch.dy = 0;
    boundary->circle = (limbus_circle){ellipse.dx, ellipse.dy, terms[0]};
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point direction = boundary_direction(i), unit = affine_apply(unstretch, direction.x, direction.y);
        const float radius = 1 / length(unit.x, unit.y);
        boundary->points[i] = (limbus_point){ellipse.dx + radius * direction.x, ellipse.dy + radius * direction.y};
    }
    return true;
}

affine ellipse_of(const limbus_boundary *boundary) {
    float terms[MAX_TERMS];
    fit_harmonics(boundary->points, BOUNDARY_POINTS, boundary->circle, 2, terms);
    return ellipse_of_harmonics(boundary->circle, terms);
}

VECTORISED void radii_about(const limbus_point points[BOUNDARY_POINTS], limbus_point centre,
                            float radii[BOUNDARY_POINTS]) {
    for (int ray = 0; ray < BOUNDARY_POINTS; ray++)
        radii[ray] = 0;
    for (int i = 0; i < BOUNDARY_POINTS; i++) {
        const limbus_point next = points[(i + 1) % BOUNDARY_POINTS];
        const float px = points[i].x - centre.x, py = points[i].y - centre.y;
        const float qx = next.x - centre.x, qy = next.y - centre.y;
#pragma omp simd
        for (int ray = 0; ray < BOUNDARY_POINTS; ray++) {
            const float cosine = BOUNDARY_SINES[ray + BOUNDARY_POINTS / 4], sine = BOUNDARY_SINES[ray];
            const float p_side = cosine * py - sine * px, q_side = cosine * qy - sine * qx;
            const float share = p_side / (p_side - q_side);
            const float reach = cosine * mix(px, qx, share) + sine * mix(py, qy, share);
            radii[ray] = max_float((p_side <= 0) == (q_side <= 0) ? 0 : reach, radii[ray]);
        }
    }
}
