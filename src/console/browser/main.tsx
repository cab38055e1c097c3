import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { fromText } from "./bytes.ts";
import { type Credentials, isRefusedLogin, Session, SessionContext } from "./session.ts";
import { Problem } from "./ui/parts.tsx";
import { Workspace } from "./workspace.tsx";

function Login({ problem, onSubmit }: { problem: Error | undefined; onSubmit(credentials: Credentials): void }) {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const [user, password] = ["user", "password"].map((name) => fromText(form.get(name) as string));
    onSubmit({ user: user || "default", password });
  }

  return (
    <form class="login" onSubmit={submit}>
      <h1 class="brand">
        <img src="/icon.svg" alt="" />
        Redshank
      </h1>
      <p class="muted">The console has the rights of the user that you log in as.</p>
      <label class="field">
        User
        <input name="user" placeholder="default" autocomplete="username" />
      </label>
      <label class="field">
        Password
        <input name="password" type="password" autocomplete="current-password" />
      </label>
      <Problem error={problem} />
      <button type="submit" class="primary">
        Log in
      </button>
    </form>
  );
}

function App() {
  const [state, setState] = useState<{ session?: Session; problem?: Error }>();

  async function logIn(credentials?: Credentials): Promise<void> {
    try {
      const session = await Session.start(credentials);
      session.onEnd = () => setState({});
      setState({ session });
    } catch (error) {
      setState(credentials === undefined && isRefusedLogin(error) ? {} : { problem: error as Error });
    }
  }

  // A server whose default user needs no password asks for none.
  useEffect(() => void logIn(), []);

  if (state === undefined) return null;
  if (state.session === undefined) return <Login problem={state.problem} onSubmit={logIn} />;
  return (
    <SessionContext.Provider value={state.session}>
      <Workspace />
    </SessionContext.Provider>
  );
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
document.title = `Redshank · ${location.host}`;
render(<App />, document.body);
