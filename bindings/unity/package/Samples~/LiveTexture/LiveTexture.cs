using McpListen;
using UnityEngine;

public class LiveTexture : MonoBehaviour
{
    public string url = "http://127.0.0.1:8765/mcp";
    public string resource = "assets://hero.png";
    private McpClient client;

    private void OnEnable()
    {
        var texture = new Texture2D(1, 1);
        GetComponent<Renderer>().material.mainTexture = texture;
        client = McpClient.Http(url);
        var watch = client.Watch(new Filter(resource), new WatchOptions { Fetch = true });
        _ = watch.ForEachAsync(change =>
        {
            if (change.Error != null) Debug.LogWarning(change.Error.Message);
            if (change.Result != null) texture.LoadImage(change.Result.Items[0].ToArray());
        });
    }

    private void OnDisable() => client?.Dispose();
}
