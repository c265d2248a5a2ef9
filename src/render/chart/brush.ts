import type { Chart, ChartArea } from "chart.js";
import { shorten } from "../table/text-table.js";
import { INK } from "./look.js";

export interface Fonts {
  regular: string;
  bold: string;
}

/** A picture that chart.js has no kind for. */
export interface Painting {
  height: number;
  /** Sentences on how to read it. */
  notes?: string[];
  paint: (brush: Brush, area: ChartArea) => void;
}

interface Lettering {
  align?: "left" | "center" | "right";
  colour?: string;
  size?: number;
  bold?: boolean;
  /** Longer text is shortened. */
  room?: number;
}

export type Point = [x: number, y: number];

export class Brush {
  constructor(
    private readonly context: Chart["ctx"],
    private readonly fonts: Fonts,
  ) {}

  widthOf(text: string, { size = 13, bold }: Lettering = {}): number {
    this.context.font = `${size}px ${bold ? this.fonts.bold : this.fonts.regular}`;
    return this.context.measureText(text).width;
  }

  /** `y` is the middle of the line. */
  write(whole: string, x: number, y: number, lettering: Lettering = {}): void {
    const { align = "left", colour = INK, room = Infinity } = lettering;
    let text = whole;
    for (let length = Math.min(whole.length, 120); this.widthOf(text, lettering) > room && length > 1;)
      text = shorten(whole, --length);
    Object.assign(this.context, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    this.context.fillText(text, x, y);
  }

  box(x: number, y: number, width: number, height: number, colour: string): void {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  line(points: Point[], colour: string, { width = 1, dashed = false } = {}): void {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    this.context.setLineDash(dashed ? [4, 4] : []);
    this.#trace(points);
    this.context.stroke();
  }

  shape(points: Point[], colour: string): void {
    this.context.fillStyle = colour;
    this.#trace(points);
    this.context.fill();
  }

  dot([x, y]: Point, radius: number, colour: string): void {
    this.context.fillStyle = colour;
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.context.fill();
  }

  #trace(points: Point[]): void {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
  }
}
