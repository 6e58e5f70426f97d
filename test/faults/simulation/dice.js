/** Chance that a seed repeats, and a tally of what came of it. */
export class Dice {
  constructor(seed, tally) {
    Object.assign(this, { state: Math.imul(seed, 0x2c1b3c6d), tally });
  }

  random() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance = (odds) => this.random() < odds;
  below = (count) => Math.floor(this.random() * count);
  pick = (list) => list[this.below(list.length)];
  take = (list) => list.splice(this.below(list.length), 1)[0];

  count(what, times = 1) {
    this.tally[what] = (this.tally[what] ?? 0) + times;
  }
}
