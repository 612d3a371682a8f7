// Everything that a visitor reads. To translate the kiosk, translate this file and kiosk.html.

export const ADVICE = {
  no_iris: "Look at the camera",
  look_at_camera: "Look at the camera",
  come_closer: "Come closer",
  move_back: "Move back a little",
  hold_still: "Hold still",
  open_eyes: "Open your eyes wide",
  more_light: "It is too dark",
  good: "Good. Hold still",
};

// What to do differently, after a capture that brought nothing.
export const NEXT_TIME = {
  no_iris: "We did not see your eyes.",
  look_at_camera: "Look straight at the camera.",
  come_closer: "Stand closer.",
  move_back: "Stand further back.",
  hold_still: "Keep your head still.",
  open_eyes: "Open your eyes wide.",
  more_light: "The picture was too dark.",
  other: "Take off any glasses.",
};

const TOUCH = "Touch to try again.";
const ASK = "Please ask for help.";

// For each phase: the sign, the headline, and the lines under it.
export const MESSAGES = {
  asleep: ["eye", "Look here", "or touch the screen"],
  welcome: ["tick", "Welcome"],
  refused: ["cross", "Not recognised", "Touch to try again,", "or ask for help."],
  try_again: ["again", "Please try again", "Touch the screen."],
  captured: ["tick", "Thank you", "Your picture is taken."],
  paused: ["clock", "Please wait", "Too many tries.", ASK],
  no_camera: ["warning", "Camera not working", "We are reconnecting it.", ASK],
  failed: ["warning", "Something is wrong", "The list of people cannot be read.", ASK],
  offline: ["clock", "Please wait", "The station is restarting."],
  unpaired: ["warning", "Not set up", "Open this page with # and the kiosk’s token after its address."],
  no_source: ["warning", "No camera", "The station was started without one."],
  door_stuck: ["warning", "Door not working", "You were recognised.", ASK],
  too_dark: ["warning", "Light not working", TOUCH, ASK],
};

export const RESTARTED = "The station restarted. Please look again.";

export const FAULTS = {
  camera: "The camera is not working.",
  nir_led: "The infrared light is not working.",
  green_led: "The green light is not working.",
  red_led: "The red light is not working.",
  door: "The door’s switch is not working.",
  webhook: "The door does not answer.",
  search: "The list of people cannot be read.",
  gallery: "The list of people may be out of date.",
};
