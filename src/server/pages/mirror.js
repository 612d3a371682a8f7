// The live picture, as in a mirror, with a ring on each eye.

const GOOD = "#3dff7a";
const POOR = "#ffd400";

function ring(pen, x, y, radius, eye, thickness) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.setLineDash(eye.acceptable ? [] : [3 * thickness, 2 * thickness]); // for those who cannot tell the colours apart
  for (const [colour, width] of [["#000", 1.8], [eye.acceptable ? GOOD : POOR, 1]]) {
    pen.strokeStyle = colour;
    pen.lineWidth = width * thickness;
    pen.stroke();
  }
}

// `screen` is an answer of /v1/screen. The whole picture is shown, so that a visitor can centre themselves in it.
export async function drawMirror(canvas, screen) {
  const picture = new Image();
  if (screen.picture) {
    picture.src = screen.picture;
    await picture.decode().catch(() => {});
  }
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio); // which also clears it
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  if (!picture.naturalWidth) return;
  const pen = canvas.getContext("2d");
  const scale = Math.min(width / picture.width, height / picture.height);
  const across = scale * picture.width;
  const down = scale * picture.height;
  pen.setTransform(-1, 0, 0, 1, (width + across) / 2, (height - down) / 2);
  pen.drawImage(picture, 0, 0, across, down);
  for (const eye of screen.eyes) ring(pen, eye.x * across, eye.y * down, 2 * eye.r * across, eye, across / 80);
}
