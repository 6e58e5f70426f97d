/** A smaller difference is ordinary adjustment. */
const JUMP_MS = 5000;

/** Notices the wall clock being set, or the machine having slept, by a clock that does neither. */
export class Clock {
  private offset = Date.now() - performance.now();

  /** `onJump` hears of a jump before anyone is given a time from after it. */
  constructor(private readonly onJump: (ms: number) => void) {}

  readonly now = (): number => {
    const now = Date.now();
    const jump = Math.round(now - performance.now() - this.offset);
    this.offset += jump;
    if (Math.abs(jump) >= JUMP_MS) this.onJump(jump);
    return now;
  };
}
