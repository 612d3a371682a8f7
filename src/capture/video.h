/* Frames from video files and cameras, and into video files, through GStreamer. */
#pragma once

#include "limbus/limbus.h"

typedef struct video video;

/* Close a video even after it failed to open. */
limbus_status video_open_file(const char *path, video **v);
/* `camera` is "pi", "jetson", a device such as "/dev/video0", or a GStreamer pipeline that ends in raw video. */
limbus_status video_open_camera(const char *camera, video **v);
/* Gives the luminance of the next frame, valid until the next call, and its time in seconds.
 * At the end, the frame has no pixels. A camera drops the frames that came while the caller was busy. */
limbus_status video_read(video *v, limbus_image *frame, double *seconds);

/* Writes H.264 in MP4. The sides must be even. */
limbus_status video_create(const char *path, int width, int height, int frame_rate, video **v);
limbus_status video_write(video *v, const limbus_image *frame);
limbus_status video_finish(video *v);

void video_close(video *v);
