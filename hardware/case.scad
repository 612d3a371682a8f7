// The station's case: six laser-cut panels with finger joints, and a plate that holds a tripod nut. In millimetres.
//
//   openscad -o case.svg case.scad                           the sheet to cut
//   openscad -o case.png -D 'view="assembled"' case.scad     a picture
//
// It has not been cut. Measure your screen and camera, and cut one corner first to find your laser's kerf.

view = "flat"; // [flat, assembled]

/* [Material] */
thickness = 3;
kerf = 0.15;
finger = 14;

/* [Box, outside] */
width = 212;
height = 172;
depth = 70;

/* [Screen] */
// The opening. The Raspberry Pi 7-inch screen's glass, 193 x 111, is taped on over it from the front.
screen_opening = [168, 102];
screen_height = 68; // of its centre above the floor

/* [Camera and LEDs] */
camera_height = 146;
lens_diameter = 16;
camera_holes = [21, 12.5]; // the upper pair is level with the lens
led_diameter = 5.1;
nir_offset = 45;      // to each side of the lens: far enough that the pupil stays dark
feedback_offset = 18;

/* [Cooling and mounting] */
fan_size = 40;
fan_holes = 32;
vent_slots = 7;
nut_across_flats = 11.2; // 1/4-20 UNC
nut_plates = 2;          // stacked, to the nut's thickness
cable_opening = [34, 16];

$fn = 48;
m2 = 2.2;
m3 = 3.2;
nut_plate = 40;

assert(screen_opening.x + 4 * thickness < width, "the screen is wider than the box");
assert(screen_height + screen_opening.y / 2 < camera_height - camera_holes.y - m2, "the camera is over the screen");
assert(camera_height + lens_diameter / 2 + 2 * thickness < height, "the lens is above the box");
assert(nut_plate + 2 * thickness < depth, "the box is too shallow for the nut's plate");

// Cuts every second stretch of an edge that runs along x. Mating edges take opposite values of `ends`.
module notches(length, ends) {
    count = 2 * floor(length / finger / 2) + 1;
    step = length / count;
    for (i = [ends ? 0 : 1 : 2 : count - 1])
        translate([i * step - (i == 0 ? 1 : 0), -1])
            square([step + (i == 0 || i == count - 1 ? 1 : 0), thickness + 1]);
}

module panel(size, across_ends, upright_ends) {
    difference() {
        square(size);
        notches(size.x, across_ends);
        translate([0, size.y]) mirror([0, 1]) notches(size.x, across_ends);
        mirror([1, -1]) notches(size.y, upright_ends);
        translate([size.x, 0]) rotate(90) notches(size.y, upright_ends);
        children();
    }
}

module holes(spacing, diameter) {
    for (x = [-1, 1], y = [-1, 1]) translate([x * spacing.x / 2, y * spacing.y / 2]) circle(d = diameter);
}

// Narrower than a finger.
module vents(length) {
    for (i = [1 : vent_slots])
        translate([0, 7 * (i - (vent_slots + 1) / 2)])
            hull() for (end = [-1, 1]) translate([end * length / 2, 0]) circle(d = 3);
}

module front() panel([width, height], false, false) {
    translate([width / 2, screen_height]) square(screen_opening, center = true);
    translate([width / 2, camera_height]) {
        circle(d = lens_diameter);
        translate([0, -camera_holes.y / 2]) holes(camera_holes, m2);
        for (side = [-1, 1], offset = [nir_offset, feedback_offset]) translate([side * offset, 0]) circle(d = led_diameter);
    }
}

module back() panel([width, height], false, false) {
    translate([width / 2, 0.7 * height]) {
        intersection() { circle(d = fan_size - 2); vents(fan_size); }
        holes([fan_holes, fan_holes], m3);
    }
    translate([0.8 * width, 4 * thickness + cable_opening.y / 2]) square(cable_opening, center = true);
}

module side() panel([depth, height], true, true) translate([depth / 2, 0.3 * height]) vents(depth / 2);

module top() panel([width, depth], true, false);

module nut_plate_holes() holes([0.7 * nut_plate, 0.7 * nut_plate], m3);

module bottom() panel([width, depth], true, false) translate([width / 2, depth / 2]) {
    circle(d = 6.6);
    nut_plate_holes();
}

// The nut lies in the stacked plates, inside the box; the last plate is its lid.
module plate(lid) difference() {
    square(nut_plate, center = true);
    if (lid) circle(d = 6.6); else circle(d = nut_across_flats / cos(30), $fn = 6);
    nut_plate_holes();
}

module flat() offset(delta = kerf / 2) {
    gap = 4;
    front();
    translate([width + gap, 0]) back();
    for (i = [0, 1]) translate([2 * (width + gap) + i * (depth + gap), 0]) side();
    translate([0, height + gap]) top();
    translate([width + gap, height + gap]) bottom();
    for (i = [0 : nut_plates])
        translate([2 * (width + gap) + nut_plate / 2 + i * (nut_plate + gap), height + gap + nut_plate / 2])
            plate(i == nut_plates);
}

module sheet(colour) color(colour) linear_extrude(thickness) children();

module assembled() {
    translate([0, thickness, 0]) rotate([90, 0, 0]) sheet("burlywood") front();
    translate([0, depth, 0]) rotate([90, 0, 0]) sheet("burlywood") back();
    for (x = [0, width - thickness]) translate([x, 0, 0]) rotate([90, 0, 90]) sheet("peru") side();
    sheet("tan") bottom();
    translate([0, 0, height - thickness]) sheet("tan") top();
    for (i = [0 : nut_plates])
        translate([width / 2, depth / 2, (i + 1) * thickness]) sheet("sienna") plate(i == nut_plates);
}

if (view == "flat") flat(); else assembled();
