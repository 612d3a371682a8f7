#include "capture/video.h"

#include <gst/app/app.h>
#include <gst/video/video.h>
#include <string.h>

#include "base/status.h"
#include "image/image.h"

enum { STALL_SECONDS = 10, POLLS_PER_SECOND = 20 };

/* Formats whose first plane is 8-bit luminance pass through without a copy. */
#define TO_SINK " ! videoconvert ! video/x-raw,format={GRAY8,NV12,I420} ! appsink name=ours sync=false max-buffers=2"

struct video {
    GstElement *pipeline, *ours; /* the second is the appsink or appsrc */
    GstSample *sample;           /* being read; then `frame` is mapped */
    GstVideoFrame frame;
    GstVideoInfo written;
    guint64 count;
};

/* Waits up to `timeout` for an error or, if `until_end`, for the end of the stream. */
static limbus_status check_bus(const video *v, GstClockTime timeout, bool until_end) {
    GstBus *bus = gst_element_get_bus(v->pipeline);
    GstMessage *message =
        gst_bus_timed_pop_filtered(bus, timeout, GST_MESSAGE_ERROR | (until_end ? GST_MESSAGE_EOS : 0));
    gst_object_unref(bus);
    limbus_status status = LIMBUS_OK;
    if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        GError *error;
        gst_message_parse_error(message, &error, NULL);
        status = FAIL(error->domain == GST_RESOURCE_ERROR ? LIMBUS_FILE_ERROR : LIMBUS_BAD_IMAGE, "video: %s",
                      error->message);
        g_error_free(error);
    }
    if (message)
        gst_message_unref(message);
    return status;
}

/* A path is set as a property, never spliced into the description, where it could add elements. */
static limbus_status build(const char *description, const char *property, const char *path, video **v) {
    gst_init(NULL, NULL);
    *v = g_new0(video, 1);
    GError *error = NULL;
    (*v)->pipeline = gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
    if (error) {
        set_last_error("video: %s", error->message);
        g_error_free(error);
        return LIMBUS_BAD_ARGUMENT;
    }
    (*v)->ours = gst_bin_get_by_name(GST_BIN((*v)->pipeline), "ours");
    if (property) {
        GstElement *end = gst_bin_get_by_name(GST_BIN((*v)->pipeline), "theirs");
        g_object_set(end, property, path, NULL);
        gst_object_unref(end);
    }
    return LIMBUS_OK;
}

static limbus_status start(const video *v) {
    if (gst_element_set_state(v->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return LIMBUS_OK;
    TRY(check_bus(v, 0, false));
    return FAIL(LIMBUS_FILE_ERROR, "video: the pipeline would not start");
}

limbus_status video_open_file(const char *path, video **v) {
    TRY(build("filesrc name=theirs ! decodebin ! videoconvert ! videoflip video-direction=auto" TO_SINK, "location",
              path, v));
    return start(*v);
}

limbus_status video_open_camera(const char *camera, video **v) {
    const bool is_device = g_str_has_prefix(camera, "/dev/");
    const char *source = camera;
    if (is_device)
        source = "v4l2src name=theirs ! decodebin";
    else if (strcmp(camera, "pi") == 0)
        source = "libcamerasrc ! video/x-raw,format=NV12,width=1920,height=1080";
    else if (strcmp(camera, "jetson") == 0)
        source = "nvarguscamerasrc ! video/x-raw(memory:NVMM),width=3264,height=1848,framerate=28/1 ! nvvidconv ! "
                 "video/x-raw,format=NV12";
    char *description = g_strconcat(source, TO_SINK " drop=true", NULL);
    const limbus_status status = build(description, is_device ? "device" : NULL, camera, v);
    g_free(description);
    return status ? status : start(*v);
}

static void release_frame(video *v) {
    if (v->sample) {
        gst_video_frame_unmap(&v->frame);
        gst_sample_unref(v->sample);
        v->sample = NULL;
    }
}

limbus_status video_read(video *v, limbus_image *frame, double *seconds) {
    release_frame(v);
    *frame = (limbus_image){0};
    GstSample *sample = NULL;
    for (int polls = 0; !(sample = gst_app_sink_try_pull_sample(GST_APP_SINK(v->ours), GST_SECOND / POLLS_PER_SECOND));
         polls++) {
        TRY(check_bus(v, 0, false));
        if (gst_app_sink_is_eos(GST_APP_SINK(v->ours)))
            return v->count ? LIMBUS_OK : FAIL(LIMBUS_BAD_IMAGE, "video: there are no frames");
        if (polls == STALL_SECONDS * POLLS_PER_SECOND)
            return FAIL(LIMBUS_FILE_ERROR, "video: no frame came for %d seconds", STALL_SECONDS);
    }
    GstVideoInfo info;
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)) ||
        !gst_video_frame_map(&v->frame, &info, buffer, GST_MAP_READ)) {
        gst_sample_unref(sample);
        return FAIL(LIMBUS_BAD_IMAGE, "video: a frame could not be read");
    }
    v->sample = sample;
    const GstSegment *segment = gst_sample_get_segment(sample);
    const GstClockTime time = segment->format == GST_FORMAT_TIME
                                  ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
                                  : GST_CLOCK_TIME_NONE;
    const double rate = info.fps_n > 0 ? (double)info.fps_n / info.fps_d : 30; /* a bare stream has no times */
    *seconds = GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : (double)v->count / rate;
    *frame = (limbus_image){v->frame.data[0], info.width, info.height, GST_VIDEO_FRAME_PLANE_STRIDE(&v->frame, 0)};
    v->count++;
    return LIMBUS_OK;
}

limbus_status video_create(const char *path, int width, int height, int frame_rate, video **v) {
    TRY(build("appsrc name=ours format=time block=true ! x264enc pass=qual quantizer=16 speed-preset=ultrafast "
              "bitrate=100000 ! "
              "mp4mux ! filesink name=theirs",
              "location", path, v));
    gst_video_info_set_format(&(*v)->written, GST_VIDEO_FORMAT_I420, width, height);
    (*v)->written.fps_n = frame_rate;
    (*v)->written.fps_d = 1;
    GstCaps *caps = gst_video_info_to_caps(&(*v)->written);
    gst_app_src_set_caps(GST_APP_SRC((*v)->ours), caps);
    gst_caps_unref(caps);
    return start(*v);
}

limbus_status video_write(video *v, const limbus_image *frame) {
    TRY(check_bus(v, 0, false));
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, v->written.size, NULL);
    gst_buffer_memset(buffer, 0, 128, v->written.size); /* no colour */
    for (int y = 0; y < frame->height; y++)
        gst_buffer_fill(buffer, (size_t)y * v->written.stride[0], image_row(frame, y), frame->width);
    GST_BUFFER_PTS(buffer) = v->count++ * GST_SECOND / v->written.fps_n;
    GST_BUFFER_DURATION(buffer) = GST_SECOND / v->written.fps_n;
    if (gst_app_src_push_buffer(GST_APP_SRC(v->ours), buffer) == GST_FLOW_OK)
        return LIMBUS_OK;
    return FAIL(LIMBUS_FILE_ERROR, "video: the encoder took no more frames");
}

limbus_status video_finish(video *v) {
    gst_app_src_end_of_stream(GST_APP_SRC(v->ours));
    return check_bus(v, GST_CLOCK_TIME_NONE, true);
}

void video_close(video *v) {
    if (!v)
        return;
    release_frame(v);
    if (v->pipeline)
        gst_element_set_state(v->pipeline, GST_STATE_NULL);
    gst_clear_object(&v->ours);
    gst_clear_object(&v->pipeline);
    g_free(v);
}
