// A page that is opened from disk may not start a Web Worker, and the theme's search is one. Run it in a hidden frame.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      const scope = document.body.appendChild(frame).contentWindow;
      scope.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      this.loaded = new Promise((resolve) => {
        const script = Object.assign(scope.document.createElement("script"), { src: url });
        script.onload = () => resolve({ scope });
        scope.document.head.append(script);
      });
    }

    postMessage(data) {
      this.loaded.then(({ scope }) => scope.dispatchEvent(new scope.MessageEvent("message", { data })));
    }
  };
}
