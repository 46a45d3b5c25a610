// Plays the chosen recording: from the file that --media linked, or one that the reader opens.

class Player {
  #video = byId("player");
  #opened = new Map(); // the reader's files, by recording
  #shown = { source: null };

  constructor() {
    this.#video.onerror = () => {
      byId("playing").textContent = `This browser cannot find or play ${this.#shown.name}. Open the file, as MP4 (H.264) or WebM.`;
    };
  }

  // A file belongs to the recording whose id is its name. Any other single file belongs to `current`.
  // Returns the recording to show.
  open(files, videos, current) {
    const stem = (name) => name.normalize().toLowerCase().replace(/\.[a-z]\w{1,3}$/, "");
    const byName = Map.groupBy(videos, ({ id }) => stem(id.split("/").at(-1)));
    const owners = files.map((file) => {
      const named = byName.get(stem(file.name)) ?? [];
      const owner = named.length === 1 ? named[0] : files.length === 1 ? current : null;
      if (owner) this.#opened.set(owner, { source: URL.createObjectURL(file), name: file.name });
      return owner;
    });
    return owners.includes(current) ? current : (owners.find(Boolean) ?? current);
  }

  show(recording) {
    const linked = { source: recording?.media, name: recording?.media && `the file of ${recording.id}` };
    const shown = this.#opened.get(recording) ?? linked;
    byId("screen").hidden = byId("playhead").hidden = !shown.source;
    if (shown.source === this.#shown.source) return;
    this.#shown = shown;
    byId("playing").textContent = shown === linked ? "" : shown.name;
    if (shown.source) this.#video.src = shown.source;
    else this.#video.removeAttribute("src");
    this.#video.load();
  }

  goTo(seconds) {
    if (this.#shown.source) this.#video.currentTime = seconds;
  }

  follow(listener) {
    this.#video.ontimeupdate = this.#video.onemptied = () => listener(this.#video.currentTime);
  }
}
