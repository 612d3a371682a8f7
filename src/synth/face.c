#include "synth/face.h"

#include "synth/noise.h"

uint64_t eye_identity(uint64_t person, bool left) {
    return (random_stream(person, left).state & ~(uint64_t)1) | !left;
}

affine face_eye_pose(const canvas *face, bool left) {
    return affine_then((affine){left ? 1 : -1, 0, 0, 1, left ? HALF_SPAN : -HALF_SPAN, 0}, face->to_pixels);
}

void set_eye(canvas *face, canvas *patch, eye_scene scene, float reach, rng *random) {
    const float across = 2.2f + 1.2f * reach, up = 2.1f * reach, down = 0.9f + 0.9f * reach;
    const float extent = max_float(across, up) * length(scene.pose.xx, scene.pose.yx);
    const limbus_point centre = {scene.pose.dx, scene.pose.dy};
    const pixel_box box = canvas_box(face, centre, centre, extent + 1);
    if (box.x1 <= box.x0 || box.y1 <= box.y0)
        return;
    patch->width = box.x1 - box.x0;
    patch->height = box.y1 - box.y0;
    patch->size = patch->width * patch->height;
    scene.pose.dx -= (float)box.x0;
    scene.pose.dy -= (float)box.y0;
    compose_eye(patch, &scene, random);

    float *weights = patch->spare, face_sum = 1e-6f, patch_sum = 1e-6f;
    for (int y = 0; y < patch->height; y++) {
        const float *under = face->grey + (box.y0 + y) * face->width + box.x0;
        for (int x = 0, i = y * patch->width; x < patch->width; x++, i++) {
            const float distance = length(patch->u[i] / across, patch->v[i] / (patch->v[i] < 0 ? up : down));
            weights[i] = ramp(distance, 1, 0.7f) * patch->frame[i];
            face_sum += weights[i] * (1 - weights[i]) * under[x]; /* the skin must agree along the seam */
            patch_sum += weights[i] * (1 - weights[i]) * patch->grey[i];
        }
    }
    const float gain = face_sum / patch_sum;
    for (int y = 0; y < patch->height; y++) {
        float *under = face->grey + (box.y0 + y) * face->width + box.x0;
        for (int x = 0, i = y * patch->width; x < patch->width; x++, i++)
            under[x] = mix(under[x], gain * patch->grey[i], weights[i]);
    }
}

VECTORISED void render_face(canvas *face, uint64_t person) {
    rng of_person = random_stream(person, 2), *r = &of_person;
    const canvas c = *face;
    const uint32_t seed = (uint32_t)random_bits(r);
    const float skin = uniform(r, 0.55f, 0.8f), width = uniform(r, 11.5f, 13.5f), roundness = uniform(r, 0.2f, 0.6f);
    const float nose = uniform(r, 6.5f, 8.5f), relief = uniform(r, 0.08f, 0.25f), mouth = nose + uniform(r, 3.5f, 5);
    const float hairline = -uniform(r, 5, 12), hair_grey = uniform(r, 0.08f, 0.5f), pores = uniform(r, 0.01f, 0.05f);
#pragma omp simd
    for (int i = 0; i < c.size; i++) {
        const float u = fabsf(c.u[i]), v = c.v[i], cloud = cloud_noise(seed, 0.25f * c.u[i], 0.25f * v);
        const float along_nose = ramp(v, -2, 2) * ramp(v, nose + 0.7f, nose - 0.7f),
                    nose_width = 1.1f + 0.17f * max_float(v, 0);
        float grey = 1 + 0.1f * cloud + pores * noise(seed + 3, 17 * c.u[i], 17 * v) * ramp(c.radius, 10, 40);
        grey *= 1 - roundness * square(square(u / width));
        grey *= 1 + relief * along_nose * (ridge(u, nose_width) - ridge(u - 1.2f * nose_width, 1.2f));
        grey *= 1 - 0.7f * ramp(length(u - 1.4f, 1.8f * (v - nose)), 1.1f, 0.4f);
        grey *= 1 - 0.5f * ridge(v - mouth + 0.02f * u * u, 0.45f) * ramp(u, 4.6f, 3.4f);
        const float in_hair = ramp(v - 0.04f * u * u + 2 * cloud, hairline + 0.5f, hairline - 0.5f);
        const float head = mix(skin * grey, hair_grey * (1 + 0.4f * noise(seed + 4, 3 * c.u[i], 0.3f * v)), in_hair);
        c.grey[i] = mix(c.grey[i], head, ramp(length(u / width, (v - 1) / 19), 1.02f, 0.99f));
    }
}
